//! A look-up of the server's address by DNS over UDP (RFC 1035), in simple-dns's messages.

use std::future::poll_fn;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use simple_dns::rdata::RData;
use simple_dns::{CLASS, Name, Packet, PacketFlag, Question, RCODE, ResourceRecord, TYPE};
use tokio::io::ReadBuf;
use wiretoll_study::Failure;

use crate::failing::UNKNOWN_NAME;
use crate::hosts::DNS_PORT;
use crate::stage::Stage;
use crate::supplies::{Binding, Datagrams};
use crate::trial::Trial;

/// RFC 1123, 6.1.3.3, asks for at least 5 s while the round trip is not known, and a back-off.
const FIRST_TIMEOUT: Duration = Duration::from_secs(5);
const TRIES: u32 = 5;
/// RFC 1035, 2.3.4.
const LARGEST_MESSAGE: usize = 512;
/// The client keeps no answer, whatever this says.
const TIME_TO_LIVE_S: u32 = 60;

/// Asks for a host's address until it is answered, from a new port.
pub async fn look_up(stage: &Stage, host: u32) -> Result<()> {
    let wanted = stage.trial.host(host);
    let server = SocketAddr::new(stage.trial.host(0).address.ip(), DNS_PORT);
    let socket = stage.network().datagrams(Binding::Toward(server))?;
    let id = stage.random().number();
    let name = if stage.failure() == Some(Failure::Lookup) { UNKNOWN_NAME } else { &wanted.name };
    let query = query(id, name)?;
    for attempt in 0..TRIES {
        poll_fn(|context| socket.poll_send(context, &query, server)).await?;
        let patience = FIRST_TIMEOUT * 2_u32.pow(attempt);
        if let Some(found) = stage.clock().timeout(patience, address_in_reply(&*socket, id)).await {
            ensure!(found? == Some(wanted.address.ip()), "the name server gave another address");
            return Ok(());
        }
    }
    bail!("the name server did not answer {TRIES} tries")
}

fn query(id: u16, name: &str) -> Result<Vec<u8>> {
    let mut query = Packet::new_query(id);
    query.set_flags(PacketFlag::RECURSION_DESIRED);
    let wants_unicast = false;
    let name = Name::new(name)?;
    query.questions.push(Question::new(name, TYPE::A.into(), CLASS::IN.into(), wants_unicast));
    Ok(query.build_bytes_vec()?)
}

/// Waits for the reply with this id, and passes over anything else.
async fn address_in_reply(socket: &dyn Datagrams, id: u16) -> Result<Option<IpAddr>> {
    loop {
        let (message, _) = receive(socket).await?;
        if let Ok(reply) = Packet::parse(&message)
            && reply.id() == id
        {
            return Ok(reply.answers.into_iter().find_map(|answer| match answer.rdata {
                RData::A(address) => Some(IpAddr::V4(address.into())),
                _ => None,
            }));
        }
    }
}

/// Answers for the trial's hosts. It returns only on an error.
pub async fn serve(stage: &Stage) -> Result<()> {
    let socket = stage.network().datagrams(Binding::NameServer)?;
    loop {
        let (message, client) = receive(&*socket).await?;
        let Ok(query) = Packet::parse(&message) else { continue };
        let reply = reply(&stage.trial, query)?;
        poll_fn(|context| socket.poll_send(context, &reply, client)).await?;
    }
}

fn reply(trial: &Trial, query: Packet) -> Result<Vec<u8>> {
    let mut reply = Packet::new_reply(query.id());
    reply.set_flags(PacketFlag::RECURSION_DESIRED | PacketFlag::RECURSION_AVAILABLE);
    for question in &query.questions {
        let name = question.qname.to_string();
        let host = trial.hosts.iter().find(|host| host.name == name);
        let Some(IpAddr::V4(address)) = host.map(|host| host.address.ip()) else {
            *reply.rcode_mut() = RCODE::NameError;
            continue;
        };
        let data = RData::A(address.into());
        let name = question.qname.clone();
        reply.answers.push(ResourceRecord::new(name, CLASS::IN, TIME_TO_LIVE_S, data));
    }
    reply.questions = query.questions;
    // As real servers do, it has the answer point to the name in the question.
    Ok(reply.build_bytes_vec_compressed()?)
}

/// A message and its sender.
async fn receive(socket: &dyn Datagrams) -> Result<(Vec<u8>, SocketAddr)> {
    let mut bytes = [0; LARGEST_MESSAGE];
    let mut message = ReadBuf::new(&mut bytes);
    let sender = poll_fn(|context| socket.poll_receive(context, &mut message)).await?;
    Ok((message.filled().to_vec(), sender))
}
