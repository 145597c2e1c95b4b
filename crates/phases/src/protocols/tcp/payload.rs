//! Reads a connection's bytes once they are in order: a load balancer's header, and then TLS or a
//! protocol in the clear.

use wiretoll_capture::{Nanos, View};

use super::proxy;
use crate::findings::Findings;
use crate::ledger::Ledger;
use crate::protocols::chunk::Chunk;
use crate::protocols::dialogue::Dialogue;
use crate::protocols::tls::Stream;
use crate::shared::Shared;
use crate::{Application, Dir, Phase, Security};

pub(super) struct Payload {
    pub stream: Stream,
    /// Made for the first bytes that are not TLS.
    cleartext: Option<Box<Dialogue>>,
    /// What has yet to come of each direction's PROXY header.
    proxy_remaining: [usize; 2],
}

impl Payload {
    pub fn new(ports: [u16; 2]) -> Self {
        Self { stream: Stream::on_ports(ports), cleartext: None, proxy_remaining: [0; 2] }
    }

    pub fn starts_here(&mut self) {
        self.stream.starts_here();
    }

    #[inline]
    pub fn feed(
        &mut self,
        dir: Dir,
        mut chunk: Chunk,
        time: Nanos,
        ledger: &mut Ledger,
        shared: &mut Shared,
    ) {
        match &mut chunk {
            Chunk::Seen(view) => *view = self.after_proxy_header(dir, *view, ledger),
            Chunk::Lost(_) => self.proxy_remaining[dir] = 0,
        }
        let start = self.stream.offset(dir);
        self.stream.feed(dir, chunk, time, ledger, shared);
        if self.stream.is_tls() {
            return;
        }
        let dialogue = self.cleartext.get_or_insert_with(|| Box::new(self.stream.new_dialogue()));
        match chunk {
            Chunk::Seen(view) if view.len > 0 && dialogue.feed(dir, view) => {
                ledger.label(dir, start, Phase::Idle);
                ledger.label(dir, start + view.len as i64, Phase::Data);
            }
            Chunk::Seen(_) => {}
            Chunk::Lost(_) => dialogue.lose(dir),
        }
    }

    /// The header is the transport's own set-up: the device never sent it.
    #[inline]
    fn after_proxy_header<'a>(
        &mut self,
        dir: Dir,
        view: View<'a>,
        ledger: &mut Ledger,
    ) -> View<'a> {
        if self.stream.offset(dir) == 0
            && let Some(len) = proxy::header_len(view.captured)
        {
            self.proxy_remaining[dir] = len;
            ledger.label(dir, 0, Phase::Connect);
            ledger.label(dir, len as i64, Phase::Data);
        }
        let count = self.proxy_remaining[dir].min(view.len);
        if count == 0 {
            return view;
        }
        self.proxy_remaining[dir] -= count;
        self.stream.skip_wrapper(dir, count);
        ledger.transport(count as u64);
        view.skip(count).unwrap_or_default()
    }

    /// Returns the client's direction: the `opener` if known, or else the hello's.
    pub fn finish(
        &mut self,
        opener: Option<Dir>,
        ledger: &mut Ledger,
        found: &mut Findings,
    ) -> Option<Dir> {
        let client = self.stream.finish(opener, ledger, found);
        if found.security == Security::Unknown
            && let Some(protocol) = self.cleartext.as_ref().and_then(|it| it.protocol())
        {
            found.security = Security::None;
            found.protocol = Some(Application::Known(protocol));
        }
        client
    }
}
