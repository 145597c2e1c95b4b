//! A packet socket on every interface of the real network, for some ports only. Its ring
//! (`TPACKET_V3`) packs frames of any size, and may be large without root.
#![allow(unsafe_code)]

use std::io;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use socket2::{Domain, Socket, Type};
use wiretoll_capture::Nanos;

use super::filter;
use super::sys::{dropped_frames, set_option};
use crate::machine::{SECOND, epoch_nanos};
use crate::packet::ETHERNET_LEN;

const BLOCKS: usize = 128;
/// The kernel hands a block over when it is full, or after this long.
const BLOCK_MS: u32 = 10;
const LONGEST_WAIT: Timespec = Timespec { tv_sec: 0, tv_nsec: 10_000_000 };
/// So many unread blocks leave the rest for what the sockets have in flight.
const BEHIND: usize = BLOCKS / 8;

pub struct Tap {
    socket: Socket,
    ring: *mut u8,
    block_bytes: usize,
    next_block: AtomicUsize,
    /// Where a frame is put together. Its lock admits one reader.
    frame: Mutex<Vec<u8>>,
}

// SAFETY: the mapping belongs to no thread. Only the holder of the lock reads frames from it, and
// others read only atomic words.
unsafe impl Send for Tap {}
// SAFETY: as above.
unsafe impl Sync for Tap {}

impl Tap {
    /// Holds `ring_bytes` of the packets to or from these ports, and of later IP fragments.
    pub fn open(ports: &[u16], ring_bytes: usize) -> io::Result<Self> {
        let every_protocol = i32::from((libc::ETH_P_ALL as u16).to_be());
        let socket = Socket::new(Domain::PACKET, Type::DGRAM, Some(every_protocol.into()))?;
        socket.attach_filter(&filter::for_ports(ports))?;
        let block_bytes = ring_bytes / BLOCKS;
        let layout = libc::tpacket_req3 {
            tp_block_size: block_bytes as u32,
            tp_block_nr: BLOCKS as u32,
            tp_frame_size: block_bytes as u32,
            tp_frame_nr: BLOCKS as u32,
            tp_retire_blk_tov: BLOCK_MS,
            tp_sizeof_priv: 0,
            tp_feature_req_word: 0,
        };
        let version = libc::tpacket_versions::TPACKET_V3 as libc::c_int;
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_VERSION, &version)?;
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_RX_RING, &layout)?;
        // What was dropped before the filter and the ring stood is not ours.
        dropped_frames(&socket)?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks an unused address, and the length is that of the ring just made.
        let ring = unsafe {
            mmap(std::ptr::null_mut(), BLOCKS * block_bytes, access, MapFlags::SHARED, &socket, 0)
        }?;
        Ok(Self {
            socket,
            ring: ring.cast(),
            block_bytes,
            next_block: AtomicUsize::new(0),
            frame: Mutex::new(vec![0; ETHERNET_LEN]),
        })
    }

    /// Waits briefly for a block, and hands on each frame's time, bytes and length on the wire.
    /// Returns a time before which every frame has been handed on or dropped, if it knows one.
    pub fn read(&self, each: &mut dyn FnMut(Nanos, &[u8], usize)) -> Option<Nanos> {
        let mut frame = self.frame.lock().unwrap_or_else(PoisonError::into_inner);
        let block = self.next_block.load(Ordering::Relaxed);
        if !self.is_ours(block) {
            poll(&mut [PollFd::new(&self.socket, PollFlags::IN)], Some(&LONGEST_WAIT)).ok();
        }
        let now = epoch_nanos();
        if !self.is_ours(block) {
            let is_empty = self.count(block).load(Ordering::Acquire) == 0;
            return if is_empty { Some(now) } else { None };
        }
        let mut latest = None;
        // SAFETY: while a block is ours the kernel leaves it alone. Its header and those of its
        // frames give aligned offsets within it, and each frame's header has its address behind it.
        unsafe {
            let first = (*self.header(block)).offset_to_first_pkt;
            let mut at = self.ring.add(block * self.block_bytes + first as usize);
            for _ in 0..self.count(block).load(Ordering::Relaxed) {
                let header = at.cast::<libc::tpacket3_hdr>().read();
                let address = at.add(size_of_val(&header)).cast::<libc::sockaddr_ll>().read();
                let start = at.add(header.tp_net.into());
                // Interfaces differ in their link headers, so that each packet gets a made-up one.
                frame.truncate(ETHERNET_LEN - size_of_val(&address.sll_protocol));
                frame.extend(address.sll_protocol.to_ne_bytes());
                frame.extend(std::slice::from_raw_parts(start, header.tp_snaplen as usize));
                let time = Nanos::from(header.tp_sec) * SECOND + Nanos::from(header.tp_nsec);
                each(time, &frame, ETHERNET_LEN + header.tp_len as usize);
                latest = Some(time);
                at = at.add(header.tp_next_offset as usize);
            }
        }
        self.count(block).store(0, Ordering::Relaxed);
        self.status(block).store(libc::TP_STATUS_KERNEL, Ordering::Release);
        self.next_block.store((block + 1) % BLOCKS, Ordering::Relaxed);
        latest
    }

    /// How many frames found the ring full since the last call.
    pub fn dropped(&self) -> io::Result<u32> {
        dropped_frames(&self.socket)
    }

    /// Whether more traffic should wait for the reader.
    pub fn is_behind(&self) -> bool {
        self.is_ours((self.next_block.load(Ordering::Relaxed) + BEHIND) % BLOCKS)
    }

    fn is_ours(&self, block: usize) -> bool {
        self.status(block).load(Ordering::Acquire) & libc::TP_STATUS_USER != 0
    }

    fn header(&self, block: usize) -> *mut libc::tpacket_hdr_v1 {
        let within = std::mem::offset_of!(libc::tpacket_block_desc, hdr);
        self.ring.wrapping_add(block * self.block_bytes + within).cast()
    }

    fn status(&self, block: usize) -> &AtomicU32 {
        // SAFETY: the word is aligned, lies within the mapping, and is only accessed atomically.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.header(block)).block_status) }
    }

    fn count(&self, block: usize) -> &AtomicU32 {
        // SAFETY: as for the status.
        unsafe { AtomicU32::from_ptr(&raw mut (*self.header(block)).num_pkts) }
    }
}

impl Drop for Tap {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `open`, and no frame outlives `read`.
        unsafe { munmap(self.ring.cast(), BLOCKS * self.block_bytes) }.ok();
    }
}
