//! CoAP (RFC 7252) with block-wise bodies (RFC 7959), in coap-lite's messages.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use coap_lite::block_handler::BlockValue;
use coap_lite::{
    CoapOption, CoapRequest, CoapResponse, MessageClass, MessageType, Packet, RequestType,
    ResponseType,
};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::time::{Instant, timeout, timeout_at};
use wiretoll_study::Params;

use super::site::{Check, Filler, Site};
use super::{Exchange, Speaker};
use crate::end::Wire;
use crate::messages::Job;
use wiretoll_stacks::Progress;

/// RFC 7252's ACK_TIMEOUT times the middle of its random factor, and its MAX_RETRANSMIT.
const FIRST_TIMEOUT: Duration = Duration::from_millis(2500);
const RETRANSMISSIONS: u32 = 4;
const PLAIN_SILENCE: Duration = Duration::from_secs(3);

/// The largest block that fits one packet with IP, UDP, DTLS and CoAP around it.
fn block_size(params: &Params) -> usize {
    1 << params.mtu.saturating_sub(128).clamp(64, 1024).ilog2()
}

fn block(packet: &Packet, option: CoapOption) -> Option<BlockValue> {
    packet.get_first_option_as(option)?.ok()
}

fn empty(kind: MessageType, id: u16) -> Packet {
    let mut packet = Packet::new();
    packet.header.set_type(kind);
    (packet.header.code, packet.header.message_id) = (MessageClass::Empty, id);
    packet
}

struct Messages(Wire, Vec<u8>);

impl Messages {
    async fn send(&mut self, packet: &Packet) -> Result<()> {
        Ok(self.0.write_all(&packet.to_bytes_unlimited()?).await?)
    }

    /// `None` once DTLS has closed.
    async fn next(&mut self) -> Result<Option<Packet>> {
        loop {
            match self.0.read(&mut self.1).await? {
                0 => return Ok(None),
                len if let Ok(packet) = Packet::from_bytes(&self.1[..len]) => {
                    return Ok(Some(packet));
                }
                _ => {}
            }
        }
    }
}

pub struct Client {
    messages: Messages,
    id: u16,
    block_size: usize,
    /// How long DTLS's goodbye may take to be answered.
    goodbye: Option<Duration>,
}

impl Client {
    pub fn new(wire: Wire, params: &Params) -> Self {
        let goodbye =
            params.has_handshake().then(|| Duration::from_secs_f64(1.0 + 2.0 * params.rtt));
        Self {
            messages: Messages(wire, vec![0; 1 << 16]),
            id: rand::random(),
            block_size: block_size(params),
            goodbye,
        }
    }

    /// Sends a confirmable message until it is answered.
    async fn confirm(&mut self, mut packet: Packet) -> Result<Packet> {
        self.id = self.id.wrapping_add(1);
        packet.header.message_id = self.id;
        let is_ping = packet.header.code == MessageClass::Empty;
        packet.set_token(if is_ping { Vec::new() } else { self.id.to_be_bytes().into() });
        let mut is_acknowledged = false;
        for attempt in 0..=RETRANSMISSIONS {
            if !is_acknowledged {
                self.messages.send(&packet).await?;
            }
            let deadline = Instant::now() + FIRST_TIMEOUT * (1 << attempt);
            while let Ok(answer) = timeout_at(deadline, self.messages.next()).await {
                let Some(answer) = answer? else { bail!("the server closed") };
                if answer.header.get_type() == MessageType::Confirmable {
                    self.messages
                        .send(&empty(MessageType::Acknowledgement, answer.header.message_id))
                        .await?;
                }
                is_acknowledged |= answer.header.message_id == self.id;
                if if is_ping { is_acknowledged } else { answer.get_token() == packet.get_token() }
                {
                    return Ok(answer);
                }
            }
        }
        bail!("the server did not answer {} tries", RETRANSMISSIONS + 1)
    }

    async fn ask(
        &mut self,
        exchange: &Exchange,
        option: Option<(CoapOption, BlockValue)>,
        payload: Vec<u8>,
    ) -> Result<Packet> {
        let mut request = CoapRequest::<()>::new();
        request.set_method(if exchange.upload.is_some() {
            RequestType::Post
        } else {
            RequestType::Get
        });
        request.set_path(&exchange.path);
        option.into_iter().for_each(|(option, value)| request.message.add_option_as(option, value));
        request.message.payload = payload;
        let answer = self.confirm(request.message).await?;
        ensure!(
            u8::from(answer.header.code) >> 5 == 2,
            "the server answered {}",
            answer.header.code
        );
        Ok(answer)
    }
}

impl Speaker for Client {
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        async {
            if let Some(size) = exchange.upload.map(|size| size as usize) {
                let (step, blocks) = (self.block_size, size.div_ceil(self.block_size).max(1));
                for number in 0..blocks {
                    let option = Some((
                        CoapOption::Block1,
                        BlockValue::new(number, number + 1 < blocks, step)?,
                    ))
                    .filter(|_| blocks > 1);
                    self.ask(
                        exchange,
                        option,
                        Filler::part(number * step, step.min(size - number * step)),
                    )
                    .await?;
                }
                return Ok(Vec::new());
            }
            let (mut check, mut next) = (Check::new(exchange.expected), None);
            loop {
                let answer = self.ask(exchange, next, Vec::new()).await?;
                check.feed(&answer.payload)?;
                let Some(last) = block(&answer, CoapOption::Block2).filter(|last| last.more) else {
                    return check.finish();
                };
                ensure!(last.num < 4095, "the body has over 4,096 blocks");
                next = Some((
                    CoapOption::Block2,
                    BlockValue { num: last.num + 1, more: false, ..last },
                ));
            }
        }
        .boxed_local()
    }

    fn ping(&mut self) -> LocalBoxFuture<'_, Result<()>> {
        async { self.confirm(empty(MessageType::Confirmable, 0)).await.map(drop) }.boxed_local()
    }

    fn close(mut self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        async move {
            if let Some(patience) = self.goodbye {
                self.messages.0.shutdown().await?;
                timeout(patience, async { while let Ok(Some(_)) = self.messages.next().await {} })
                    .await
                    .ok();
            }
            Ok(())
        }
        .boxed_local()
    }
}

/// A server's block-wise transfers with one client.
#[derive(Default)]
struct Transfers {
    /// By path.
    unfinished: HashSet<String>,
    has_begun: bool,
}

impl Transfers {
    fn note(&mut self, path: String, block: usize, has_more: bool, progress: &Progress) {
        if block > 0 && !self.has_begun {
            progress.fail("the client began midway through a block-wise transfer");
        }
        self.has_begun = true;
        if has_more {
            self.unfinished.insert(path);
        } else {
            self.unfinished.remove(&path);
        }
        progress.state().open_exchanges = self.unfinished.len();
    }
}

/// Every request can be answered again, so that repeats need no memory.
pub async fn serve(wire: Wire, job: &Job, progress: &Progress) -> Result<()> {
    let (mut messages, site) = (Messages(wire, vec![0; 1 << 16]), Site::of(job));
    let mut transfers = Transfers::default();
    loop {
        // Plain CoAP has no goodbye. Between blocks, a silence may be that before a repeat.
        let may_rest = job.params.has_handshake() || !transfers.unfinished.is_empty();
        let next = if may_rest {
            messages.next().await
        } else {
            timeout(PLAIN_SILENCE, messages.next()).await.unwrap_or(Ok(None))
        };
        let Some(packet) = next? else { break };
        let Some(CoapResponse { message: mut answer }) = CoapResponse::new(&packet) else {
            continue;
        };
        match packet.header.code {
            MessageClass::Request(RequestType::Get) => {
                let asked = block(&packet, CoapOption::Block2);
                let step =
                    asked.as_ref().map_or(block_size(&job.params), |asked| asked.size().min(1024));
                let number = asked.map_or(0, |asked| usize::from(asked.num));
                let path = CoapRequest::from_packet(packet, ()).get_path();
                let size = site.size_at(&path) as usize;
                let left = size.saturating_sub(number * step);
                transfers.note(path, number, left > step, progress);
                if size > step {
                    answer.add_option_as(
                        CoapOption::Block2,
                        BlockValue::new(number, left > step, step)?,
                    );
                }
                answer.payload = Filler::part(number * step, left.min(step));
            }
            MessageClass::Request(_) => {
                let part = block(&packet, CoapOption::Block1);
                let has_more = part.as_ref().is_some_and(|part| part.more);
                let number = part.as_ref().map_or(0, |part| usize::from(part.num));
                let path = CoapRequest::from_packet(packet, ()).get_path();
                transfers.note(path, number, has_more, progress);
                answer.header.code = MessageClass::Response(if has_more {
                    ResponseType::Continue
                } else {
                    ResponseType::Changed
                });
                part.into_iter().for_each(|part| answer.add_option_as(CoapOption::Block1, part));
            }
            _ => answer = empty(MessageType::Reset, packet.header.message_id),
        }
        messages.send(&answer).await?;
        progress.state().answers += 1;
    }
    Ok(messages.0.shutdown().await?)
}
