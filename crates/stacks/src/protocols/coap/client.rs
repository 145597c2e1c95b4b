//! The client of CoAP.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use coap_lite::{CoapOption, CoapRequest, MessageClass, MessageType, Packet, RequestType};
use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;
use wiretoll_study::Keying;

use super::block::Block;
use super::messages::{Messages, block_size, empty};
use super::sealing::{Held, Sealing};
use crate::computing::Cpu;
use crate::diary::Diary;
use crate::oscore::edhoc::{self, Initiator};
use crate::oscore::{Requester, Sent};
use crate::protocols::driver::Speaker;
use crate::protocols::transports::connect_udp;
use crate::site::{Check, Exchange, Filler};
use crate::stage::Stage;
use crate::supplies::Clock;
use crate::trial::Trial;

/// RFC 7252's ACK_TIMEOUT times the middle of its random factor, and its MAX_RETRANSMIT.
const FIRST_TIMEOUT: Duration = Duration::from_millis(2500);
const RETRANSMISSIONS: u32 = 4;
/// DTLS's goodbye may take this long to be answered, and so many round trips.
const GOODBYE_S: f64 = 1.0;
const GOODBYE_ROUND_TRIPS: f64 = 2.0;
/// The answer to an unconfirmed request may take this long, besides the link's own time.
const UNCONFIRMED_S: f64 = 10.0;
const BITS_PER_BYTE: f64 = 8.0;
/// RFC 7967, 2.1: neither a success, nor an error of the client's or the server's.
const NO_ANSWER_AT_ALL: u8 = 2 | 8 | 16;
/// A code's class is in its upper three bits.
const CLASS_SHIFT: u8 = 5;
const SUCCESS: u8 = 2;

struct Client {
    messages: Messages,
    clock: Arc<dyn Clock>,
    diary: Rc<Diary>,
    /// Of the latest message.
    id: u16,
    block_size: usize,
    first_timeout: Duration,
    /// How long DTLS's goodbye may take to be answered.
    goodbye: Option<Duration>,
    /// Only if its requests are not confirmable: how long it waits for an answer.
    unconfirmed_wait: Option<Duration>,
    /// Only with OSCORE.
    sealing: Option<Sealing>,
}

pub async fn connect(stage: &Stage, host: u32) -> Result<Box<dyn Speaker>> {
    let trial = &stage.trial;
    let wire = connect_udp(stage, host).await?;
    let goodbye = Duration::from_secs_f64(GOODBYE_S + GOODBYE_ROUND_TRIPS * trial.rtt_s());
    let ack_timeout = trial.work.faults().ack_timeout_s.map(Duration::from_secs_f64);
    let mut client = Client {
        messages: Messages::new(wire),
        clock: stage.supplies.clock.clone(),
        diary: stage.diary.clone(),
        id: stage.random().number(),
        block_size: block_size(trial),
        first_timeout: ack_timeout.unwrap_or(FIRST_TIMEOUT),
        goodbye: if trial.has_handshake() { Some(goodbye) } else { None },
        unconfirmed_wait: unconfirmed_wait(trial),
        sealing: None,
    };
    client.sealing = match trial.oscore {
        Some(Keying::Edhoc) => Some(stage.as_handshake(client.run_edhoc(stage)).await?),
        Some(Keying::Psk) => {
            let loan = stage.standing_contexts.lend(|secret| stage.note_secret(secret))?;
            let cpu = Cpu::of(&stage.supplies);
            Some(Sealing { context: Held::Standing(loan), cpu, message_3: None })
        }
        None => None,
    };
    Ok(Box::new(client))
}

fn unconfirmed_wait(trial: &Trial) -> Option<Duration> {
    if !trial.work.is_unconfirmed() {
        return None;
    }
    // Every connection may have a full packet under way in each direction.
    let bytes = 2.0 * f64::from(trial.route.link.mtu * trial.work.connections());
    let airtime_s = trial.route.slowest_bps().map_or(0.0, |rate| BITS_PER_BYTE * bytes / rate);
    Some(Duration::from_secs_f64(UNCONFIRMED_S + trial.rtt_s() + airtime_s))
}

fn request(method: RequestType, path: &str) -> Packet {
    let mut request = CoapRequest::<()>::new();
    request.set_method(method);
    request.set_path(path);
    request.message
}

fn successful(answer: Packet) -> Result<Packet> {
    let code = answer.header.code;
    ensure!(u8::from(code) >> CLASS_SHIFT == SUCCESS, "the server answered {code}");
    Ok(answer)
}

impl Client {
    /// Its messages are always confirmable.
    async fn run_edhoc(&mut self, stage: &Stage) -> Result<Sealing> {
        let cpu = Cpu::of(&stage.supplies);
        let (initiator, mut request) = Initiator::start(stage.supplies.random.clone())?;
        cpu.multiply(edhoc::MULTIPLICATIONS_FOR_MESSAGE_1).await;
        self.number(&mut request);
        let answer = successful(self.confirm(request).await?)?;
        let agreed = initiator.finish(&answer.payload)?;
        cpu.multiply(edhoc::MULTIPLICATIONS_FOR_MESSAGE_3).await;
        stage.note_secret(&agreed.secret);
        let context = Held::Own(Requester::new(&agreed.secret)?);

        // A request that is sent only once might take message_3 with it when it is lost.
        let work = &stage.trial.work;
        if work.transfer().is_some() && !work.is_unconfirmed() {
            return Ok(Sealing { context, cpu, message_3: Some(agreed.message_3) });
        }
        let mut request = agreed.own_request()?;
        self.number(&mut request);
        successful(self.confirm(request).await?)?;
        Ok(Sealing { context, cpu, message_3: None })
    }

    /// Gives it the next id, and that as its token too. Ids come round after 65,536 messages.
    fn number(&mut self, packet: &mut Packet) {
        self.id = self.id.wrapping_add(1);
        packet.header.message_id = self.id;
        let is_ping = packet.header.code == MessageClass::Empty;
        packet.set_token(if is_ping { Vec::new() } else { self.id.to_be_bytes().into() });
    }

    /// Numbers a request, and protects it if there is OSCORE.
    async fn make_ready(&mut self, mut request: Packet) -> Result<(Packet, Option<Sent>)> {
        self.number(&mut request);
        let Some(sealing) = &mut self.sealing else { return Ok((request, None)) };
        let (protected, sent) = sealing.protect(&request).await?;
        Ok((protected, Some(sent)))
    }

    /// The server's next message, which is acknowledged if it asks for that.
    async fn next(&mut self, deadline: Instant) -> Result<Option<Packet>> {
        let Some(next) = self.clock.timeout_at(deadline, self.messages.next()).await else {
            return Ok(None);
        };
        let message = next?.context("the server closed")?;
        if message.header.get_type() == MessageType::Confirmable {
            let id = message.header.message_id;
            self.messages.send(&empty(MessageType::Acknowledgement, id)).await?;
        }
        Ok(Some(message))
    }

    /// Sends the latest message, a confirmable one, until it is answered.
    async fn confirm(&mut self, packet: Packet) -> Result<Packet> {
        let is_ping = packet.header.code == MessageClass::Empty;
        let mut is_acknowledged = false;
        for attempt in 0..=RETRANSMISSIONS {
            if !is_acknowledged {
                self.messages.send(&packet).await?;
            }
            let deadline = self.clock.now() + self.first_timeout * 2_u32.pow(attempt);
            while let Some(answer) = self.next(deadline).await? {
                is_acknowledged |= answer.header.message_id == self.id;
                let is_answer = if is_ping {
                    is_acknowledged
                } else {
                    answer.get_token() == packet.get_token()
                };
                if is_answer {
                    return Ok(answer);
                }
            }
        }
        bail!("the server did not answer {} tries", RETRANSMISSIONS + 1)
    }

    /// Sends a request once. `None` if it or its answer is lost.
    async fn send_once(&mut self, mut request: Packet, wait: Duration) -> Result<Option<Packet>> {
        request.header.set_type(MessageType::NonConfirmable);
        self.messages.send(&request).await?;
        let deadline = self.clock.now() + wait;
        while let Some(answer) = self.next(deadline).await? {
            if answer.get_token() == request.get_token() {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    /// `None` if an unconfirmed request goes unanswered. The rest of its body is then given up.
    async fn ask(&mut self, request: Packet) -> Result<Option<Packet>> {
        let (request, sent) = self.make_ready(request).await?;
        let answer = match self.unconfirmed_wait {
            Some(wait) => self.send_once(request, wait).await?,
            None => Some(self.confirm(request).await?),
        };
        let Some(mut answer) = answer else { return Ok(None) };
        if let (Some(sealing), Some(sent)) = (&mut self.sealing, &sent) {
            answer = sealing.open(&answer, sent).await?;
        }
        Ok(Some(successful(answer)?))
    }

    /// Sends a report, and asks for no answer, so that the device can sleep at once.
    async fn send_one_way(&mut self, path: &str, size: usize) -> Result<()> {
        let mut packet = request(RequestType::Post, path);
        packet.header.set_type(MessageType::NonConfirmable);
        packet.add_option(CoapOption::NoResponse, vec![NO_ANSWER_AT_ALL]);
        packet.payload = Filler::part(0, size);
        let (packet, _) = self.make_ready(packet).await?;
        self.messages.send(&packet).await
    }

    async fn upload(&mut self, path: &str, size: usize) -> Result<Vec<u8>> {
        let step = self.block_size;
        let blocks = size.div_ceil(step).max(1);
        if blocks == 1 && self.unconfirmed_wait.is_some() {
            self.send_one_way(path, size).await?;
            return Ok(Vec::new());
        }
        for number in 0..blocks {
            let mut packet = request(RequestType::Post, path);
            if blocks > 1 {
                let has_more = number + 1 < blocks;
                Block { number, has_more, size: step }.add_to(&mut packet, CoapOption::Block1)?;
            }
            let offset = number * step;
            packet.payload = Filler::part(offset, step.min(size - offset));
            if self.ask(packet).await?.is_none() {
                break;
            }
        }
        Ok(Vec::new())
    }

    async fn download(&mut self, path: &str, mut check: Check) -> Result<Vec<u8>> {
        let mut packet = request(RequestType::Get, path);
        let mut offset = 0;
        loop {
            let Some(answer) = self.ask(packet).await? else {
                self.diary.has_missed_answer.set(true);
                return Ok(Vec::new());
            };
            check.feed(&answer.payload)?;
            let Some(block) = Block::of(&answer, CoapOption::Block2) else { return check.finish() };
            // A server may take a message id that has come round for a repeat.
            ensure!(block.number * block.size == offset, "the server sent the wrong block");
            if !block.has_more {
                return check.finish();
            }
            offset += block.size;
            let next = Block { number: block.number + 1, has_more: false, ..block };
            packet = request(RequestType::Get, path);
            next.add_to(&mut packet, CoapOption::Block2)?;
        }
    }
}

impl Speaker for Client {
    fn request<'a>(&'a mut self, exchange: &'a Exchange) -> LocalBoxFuture<'a, Result<Vec<u8>>> {
        match exchange.upload {
            Some(size) => self.upload(&exchange.path, size as usize).boxed_local(),
            None => self.download(&exchange.path, Check::new(exchange.expected)).boxed_local(),
        }
    }

    fn ping(&mut self) -> LocalBoxFuture<'_, Result<()>> {
        async {
            let mut ping = empty(MessageType::Confirmable, 0);
            self.number(&mut ping);
            self.confirm(ping).await?;
            Ok(())
        }
        .boxed_local()
    }

    fn close(self: Box<Self>) -> LocalBoxFuture<'static, Result<()>> {
        let Self { mut messages, clock, goodbye, .. } = *self;
        async move {
            let Some(patience) = goodbye else { return Ok(()) };
            messages.shut_down().await?;
            let answered = async { while let Ok(Some(_)) = messages.next().await {} };
            clock.timeout(patience, answered).await;
            Ok(())
        }
        .boxed_local()
    }
}
