//! The server of CoAP. Every request can be answered again, so that repeats need no memory.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use coap_lite::{
    CoapOption, CoapRequest, CoapResponse, MessageClass, MessageType, Packet, RequestType,
    ResponseType,
};

use super::block::Block;
use super::messages::{Messages, block_size, empty};
use crate::diary::Diary;
use crate::progress::Progress;
use crate::site::{Filler, Site};
use crate::stage::Stage;
use crate::wire::Wire;

/// Without DTLS there is no goodbye, so that this silence ends a visit.
const PLAIN_SILENCE: Duration = Duration::from_secs(3);

pub async fn serve(stage: &Stage, wire: Wire, progress: Progress) -> Result<()> {
    let mut messages = Messages::new(wire);
    let mut server = Server {
        site: Site::of(&stage.trial),
        block_size: block_size(&stage.trial),
        progress,
        diary: stage.diary.clone(),
        unfinished: HashSet::new(),
        has_begun: false,
    };
    loop {
        // Between blocks, a silence may be that before a repeat.
        let may_rest = stage.trial.has_handshake() || !server.unfinished.is_empty();
        let next = if may_rest {
            messages.next().await?
        } else {
            stage.clock().timeout(PLAIN_SILENCE, messages.next()).await.unwrap_or(Ok(None))?
        };
        let Some(request) = next else { return messages.shut_down().await };
        let answer = match &stage.keyring {
            Some(keyring) => keyring.borrow_mut().answer(request, &mut |it| server.answer(it))?,
            None => server.answer(request)?,
        };
        if let Some(answer) = answer {
            messages.send(&answer).await?;
            server.progress.state().answers += 1;
        }
    }
}

/// The server's side of one client's requests.
struct Server {
    site: Site,
    block_size: usize,
    progress: Progress,
    diary: Rc<Diary>,
    /// The paths of block-wise transfers that have blocks to come.
    unfinished: HashSet<String>,
    has_begun: bool,
}

impl Server {
    /// `None` for a message that takes no answer.
    fn answer(&mut self, request: Packet) -> Result<Option<Packet>> {
        let Some(CoapResponse { message: mut answer }) = CoapResponse::new(&request) else {
            return Ok(None);
        };
        let wants_answer = wants_success(&request);
        match request.header.code {
            MessageClass::Request(RequestType::Get) => self.give(request, &mut answer)?,
            MessageClass::Request(_) => self.take(request, &mut answer)?,
            _ => answer = empty(MessageType::Reset, request.header.message_id),
        }
        Ok(if wants_answer { Some(answer) } else { None })
    }

    fn give(&mut self, request: Packet, answer: &mut Packet) -> Result<()> {
        let asked = Block::of(&request, CoapOption::Block2);
        let step = asked.map_or(self.block_size, |asked| asked.size);
        let number = asked.map_or(0, |asked| asked.number);
        let path = path_of(request);
        let size = self.site.size_at(&path) as usize;
        let left = size.saturating_sub(number * step);
        let has_more = left > step;
        self.note(path, number, has_more);
        if size > step {
            Block { number, has_more, size: step }.add_to(answer, CoapOption::Block2)?;
        }
        answer.payload = Filler::part(number * step, left.min(step));
        Ok(())
    }

    fn take(&mut self, request: Packet, answer: &mut Packet) -> Result<()> {
        let part = Block::of(&request, CoapOption::Block1);
        let has_more = part.is_some_and(|part| part.has_more);
        let number = part.map_or(0, |part| part.number);
        self.note(path_of(request), number, has_more);
        if !has_more {
            self.diary.note_upload();
        }
        let code = if has_more { ResponseType::Continue } else { ResponseType::Changed };
        answer.header.code = MessageClass::Response(code);
        if let Some(part) = part {
            part.add_to(answer, CoapOption::Block1)?;
        }
        Ok(())
    }

    fn note(&mut self, path: String, block: usize, has_more: bool) {
        if block > 0 && !self.has_begun {
            self.progress.fail("the client began midway through a block-wise transfer");
        }
        self.has_begun = true;
        if has_more {
            self.unfinished.insert(path);
        } else {
            self.unfinished.remove(&path);
        }
        self.progress.state().open_exchanges = self.unfinished.len();
    }
}

fn path_of(request: Packet) -> String {
    CoapRequest::from_packet(request, ()).get_path()
}

/// RFC 7967, 2.1. A confirmable request needs its acknowledgement in any case.
fn wants_success(request: &Packet) -> bool {
    const NO_SUCCESS: u8 = 2;
    let unwanted = request.get_first_option(CoapOption::NoResponse).and_then(|value| value.first());
    request.header.get_type() == MessageType::Confirmable
        || unwanted.is_none_or(|classes| classes & NO_SUCCESS == 0)
}
