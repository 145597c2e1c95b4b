//! Captures one server's flows on every interface of the real network.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use wiretoll_capture::Nanos;

use super::sys::set_option;
use crate::end::witness::Sniffed;
use crate::rig::recorder::Cutter;

const MAX_BYTES: usize = 512 << 20;
const ETHERNET_LEN: usize = 14;
/// `SIOCGSTAMPNS_NEW`, which has 64-bit fields on every machine.
const LAST_STAMP: u32 = 0x8010_8907;

#[derive(Default)]
struct Held {
    frames: VecDeque<Sniffed>,
    bytes: usize,
    has_overflowed: bool,
}

pub struct Sniffer {
    held: Arc<Mutex<Held>>,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<u32>>,
}

impl Sniffer {
    pub fn start(server: SocketAddr, headers_only: bool) -> io::Result<Self> {
        let every_protocol = i32::from((libc::ETH_P_ALL as u16).to_be());
        let socket = Socket::new(Domain::PACKET, Type::DGRAM, Some(every_protocol.into()))?;
        set_option(&socket, libc::SOL_SOCKET, libc::SO_RCVBUFFORCE, &(64i32 << 20))
            .or_else(|_| socket.set_recv_buffer_size(64 << 20))?;
        socket.set_read_timeout(Some(Duration::from_millis(20)))?;
        // The first question makes the kernel stamp frames as they arrive.
        last_stamp(&socket);
        let (held, stop) = (Arc::<Mutex<Held>>::default(), Arc::<AtomicBool>::default());
        let (shared, is_stopped) = (held.clone(), stop.clone());
        let thread = std::thread::spawn(move || {
            let (mut frame, mut cutter, mut until) =
                (vec![0; 1 << 18], Cutter::new(headers_only), None);
            loop {
                let received = receive(&socket, &mut frame);
                let time = last_stamp(&socket);
                if is_stopped.load(Ordering::Relaxed)
                    && (received.is_none()
                        || time > *until.get_or_insert_with(crate::machine::epoch_nanos))
                {
                    return dropped(&socket);
                }
                let Some((len, client)) = received
                    .and_then(|len| Some((len, client_of(frame.get(ETHERNET_LEN..len)?, server)?)))
                else {
                    continue;
                };
                let bytes = frame[..cutter.kept(len)].to_vec();
                let held = &mut *shared.lock().unwrap_or_else(PoisonError::into_inner);
                held.bytes += bytes.len();
                held.frames.push_back(Sniffed { time, client, len, bytes });
                while held.bytes > MAX_BYTES
                    && let Some(oldest) = held.frames.pop_front()
                {
                    (held.bytes, held.has_overflowed) = (held.bytes - oldest.bytes.len(), true);
                }
            }
        });
        Ok(Self { held, stop, thread: Some(thread) })
    }

    /// Removes the frames so far whose client `is_wanted`.
    pub fn take(&self, is_wanted: impl Fn(SocketAddr) -> bool) -> Vec<Sniffed> {
        let held = &mut *self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let (taken, left): (VecDeque<_>, _) =
            std::mem::take(&mut held.frames).into_iter().partition(|frame| is_wanted(frame.client));
        (held.frames, held.bytes) =
            (left, held.bytes - taken.iter().map(|frame| frame.bytes.len()).sum::<usize>());
        taken.into()
    }

    pub fn finish(mut self) -> io::Result<Vec<Sniffed>> {
        self.stop.store(true, Ordering::Relaxed);
        let dropped = self.thread.take().and_then(|thread| thread.join().ok());
        if dropped != Some(0) || self.held.lock().is_ok_and(|held| held.has_overflowed) {
            return Err(io::Error::other(
                "the capture could not keep up and lost frames; use a smaller size or a quieter machine",
            ));
        }
        Ok(self.take(|_| true))
    }
}

impl Drop for Sniffer {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}

/// Reads a packet behind a made-up Ethernet header, since interfaces differ in theirs. Loopback's
/// second copy of each packet has length 0.
fn receive(socket: &Socket, frame: &mut [u8]) -> Option<usize> {
    let (header, packet) = frame.split_at_mut(ETHERNET_LEN);
    // SAFETY: all zeroes are a valid address, and the kernel writes within the two given lengths.
    let (len, from) = unsafe {
        let (mut from, mut from_len) = (
            std::mem::zeroed::<libc::sockaddr_ll>(),
            size_of::<libc::sockaddr_ll>() as libc::socklen_t,
        );
        let len = libc::recvfrom(
            socket.as_raw_fd(),
            packet.as_mut_ptr().cast(),
            packet.len(),
            0,
            (&raw mut from).cast(),
            &mut from_len,
        );
        (usize::try_from(len).ok()?, from)
    };
    header[12..].copy_from_slice(&from.sll_protocol.to_ne_bytes());
    let is_copy =
        from.sll_hatype == libc::ARPHRD_LOOPBACK && from.sll_pkttype == libc::PACKET_OUTGOING;
    let is_ip = matches!(header[12..], [0x08, 0x00] | [0x86, 0xdd]);
    Some(if is_ip && !is_copy { ETHERNET_LEN + len } else { 0 })
}

fn last_stamp(socket: &Socket) -> Nanos {
    let mut time = [0i64; 2];
    // SAFETY: the kernel writes two 64-bit numbers, and `time` has room for them.
    let result = unsafe { libc::ioctl(socket.as_raw_fd(), LAST_STAMP as _, &mut time) };
    if result < 0 { crate::machine::epoch_nanos() } else { time[0] * 1_000_000_000 + time[1] }
}

fn dropped(socket: &Socket) -> u32 {
    let (mut counts, mut len) = (
        libc::tpacket_stats { tp_packets: 0, tp_drops: 0 },
        size_of::<libc::tpacket_stats>() as libc::socklen_t,
    );
    // SAFETY: the kernel writes no more than `len` bytes of `counts`.
    unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_PACKET,
            libc::PACKET_STATISTICS,
            (&raw mut counts).cast(),
            &mut len,
        )
    };
    counts.tp_drops
}

/// The other end of a TCP or UDP packet to or from `server`.
fn client_of(packet: &[u8], server: SocketAddr) -> Option<SocketAddr> {
    let (addresses, protocol, rest): ([IpAddr; 2], _, _) = if packet.first()? >> 4 == 4 {
        let ip = smoltcp::wire::Ipv4Packet::new_unchecked(packet.get(..20)?);
        let rest =
            if ip.frag_offset() == 0 { packet.get(ip.header_len().into()..)? } else { &[0; 4] };
        ([ip.src_addr().into(), ip.dst_addr().into()], packet[9], rest)
    } else {
        let address = |at: usize| Some(IpAddr::from(*packet.get(at..)?.first_chunk::<16>()?));
        ([address(8)?, address(24)?], packet[6], packet.get(40..)?)
    };
    let [a, b, c, d] = *rest.first_chunk().filter(|_| matches!(protocol, 6 | 17))?;
    let ends = [
        SocketAddr::new(addresses[0], u16::from_be_bytes([a, b])),
        SocketAddr::new(addresses[1], u16::from_be_bytes([c, d])),
    ];
    let is_server = |end: &SocketAddr| {
        (server.ip().is_unspecified() || end.ip() == server.ip())
            && [server.port(), 0].contains(&end.port())
    };
    Some(ends[1 - ends.iter().position(is_server)?])
}
