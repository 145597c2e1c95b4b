//! A packet socket with a receive ring (`TPACKET_V2`). Unlike a socket buffer, a ring may be large
//! without root, so that no burst is dropped, and it carries the kernel's own timestamps.
#![allow(unsafe_code)]

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::{AtomicU32, Ordering};

use rustix::mm::{MapFlags, ProtFlags, mmap, munmap};
use rustix::net::{AddressFamily, SendFlags, SocketFlags, SocketType, socket_with};
use wiretoll_capture::Nanos;

use super::sys::{check, dropped_frames, set_option};
use crate::machine::SECOND;
use crate::port::Port;

pub const LARGEST_MTU: u32 = 9000;
/// Seven slots fill a block but for its last 128 bytes.
const SLOT_BYTES: usize = 9344;
const BLOCK_BYTES: usize = 65_536;
const SLOTS_IN_BLOCK: usize = BLOCK_BYTES / SLOT_BYTES;
/// Room for the 4 MB that Linux lets one TCP socket have in flight.
const BLOCKS: usize = 448;

pub struct PacketPort {
    socket: OwnedFd,
    ring: *mut u8,
    next_slot: usize,
}

impl PacketPort {
    /// Receives the IPv4 frames that arrive at the interface with this index.
    pub fn open(index: u32) -> io::Result<Self> {
        let socket = socket_with(
            AddressFamily::PACKET,
            SocketType::RAW,
            SocketFlags::CLOEXEC | SocketFlags::NONBLOCK,
            None,
        )?;
        let layout = libc::tpacket_req {
            tp_block_size: BLOCK_BYTES as u32,
            tp_block_nr: BLOCKS as u32,
            tp_frame_size: SLOT_BYTES as u32,
            tp_frame_nr: (BLOCKS * SLOTS_IN_BLOCK) as u32,
        };
        let version = libc::tpacket_versions::TPACKET_V2 as libc::c_int;
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_VERSION, &version)?;
        set_option(&socket, libc::SOL_PACKET, libc::PACKET_RX_RING, &layout)?;
        let address = libc::sockaddr_ll {
            sll_family: libc::AF_PACKET as u16,
            sll_protocol: (libc::ETH_P_IP as u16).to_be(),
            sll_ifindex: index as i32,
            sll_hatype: 0,
            sll_pkttype: 0,
            sll_halen: 0,
            sll_addr: [0; 8],
        };
        let address_len = size_of_val(&address) as u32;
        // SAFETY: the address is whole, and its true size is given.
        check(unsafe { libc::bind(socket.as_raw_fd(), (&raw const address).cast(), address_len) })?;
        let access = ProtFlags::READ | ProtFlags::WRITE;
        // SAFETY: the kernel picks an unused address, and the length is that of the ring just made.
        let ring = unsafe {
            mmap(std::ptr::null_mut(), BLOCKS * BLOCK_BYTES, access, MapFlags::SHARED, &socket, 0)
        }?;
        Ok(Self { socket, ring: ring.cast(), next_slot: 0 })
    }
}

impl Port for PacketPort {
    fn drain(&mut self, each: &mut dyn FnMut(Option<Nanos>, &[u8])) {
        loop {
            let offset = self.next_slot / SLOTS_IN_BLOCK * BLOCK_BYTES
                + self.next_slot % SLOTS_IN_BLOCK * SLOT_BYTES;
            // SAFETY: the slot lies within the mapping and is 16-byte aligned. Its first word is
            // shared with the kernel and only accessed atomically. While that word says "user",
            // the kernel leaves the slot alone, and its header places the frame inside it.
            unsafe {
                let slot = self.ring.add(offset);
                let status = AtomicU32::from_ptr(slot.cast());
                if status.load(Ordering::Acquire) & libc::TP_STATUS_USER == 0 {
                    return;
                }
                let header = slot.cast::<libc::tpacket2_hdr>().read();
                let frame = std::slice::from_raw_parts(
                    slot.add(header.tp_mac.into()),
                    header.tp_snaplen as usize,
                );
                let time = Nanos::from(header.tp_sec) * SECOND + Nanos::from(header.tp_nsec);
                each(Some(time), frame);
                status.store(libc::TP_STATUS_KERNEL, Ordering::Release);
            }
            self.next_slot = (self.next_slot + 1) % (BLOCKS * SLOTS_IN_BLOCK);
        }
    }

    fn dropped(&self) -> io::Result<u32> {
        dropped_frames(&self.socket)
    }

    fn send(&mut self, frame: &[u8]) -> io::Result<()> {
        match rustix::net::send(&self.socket, frame, SendFlags::empty()) {
            Err(rustix::io::Errno::NOBUFS) => Err(io::ErrorKind::WouldBlock.into()),
            Err(error) => Err(error.into()),
            Ok(_) => Ok(()),
        }
    }
}

impl AsFd for PacketPort {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.socket.as_fd()
    }
}

impl Drop for PacketPort {
    fn drop(&mut self) {
        // SAFETY: this is the mapping made in `open`, and no frame outlives `drain`.
        unsafe { munmap(self.ring.cast(), BLOCKS * BLOCK_BYTES) }.ok();
    }
}
