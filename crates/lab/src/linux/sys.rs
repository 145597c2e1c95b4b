//! System calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::io;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;

use rustix::process::{Signal, set_parent_process_death_signal};
use rustix::thread::UnshareFlags;

use crate::machine::SECOND;

/// A system call fails with a negative result, and leaves its reason in `errno`.
pub fn check(result: libc::c_int) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    assert!(!namespaces.contains(UnshareFlags::FILES));
    // SAFETY: only unsharing the file table is unsound, and that is excluded above.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces) }?)
}

/// With these on, a capture shows 64 kB frames and checksums that were never filled in.
pub fn disable_offloads(interface: &str) -> io::Result<()> {
    // ETHTOOL_STXCSUM, _STSO, _SGSO and _SGRO.
    const SETTERS: [u32; 4] = [0x17, 0x1f, 0x24, 0x2c];
    let socket = UdpSocket::bind("0.0.0.0:0")?;
    for setter in SETTERS {
        let mut command_and_value = [setter, 0];
        let mut request = libc::ifreq {
            ifr_name: [0; libc::IFNAMSIZ],
            ifr_ifru: libc::__c_anonymous_ifr_ifru {
                ifru_data: command_and_value.as_mut_ptr().cast(),
            },
        };
        let name = interface.bytes().take(libc::IFNAMSIZ - 1);
        for (place, byte) in request.ifr_name.iter_mut().zip(name) {
            *place = byte as _;
        }
        // SAFETY: `request` has a terminated name and points at an `ethtool_value`; both outlive
        // the call.
        check(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &mut request) })?;
    }
    Ok(())
}

/// While this socket is open, the kernel takes datagrams to `port` as ESP (RFC 3948).
pub fn esp_in_udp(port: u16) -> io::Result<UdpSocket> {
    const UDP_ENCAP: libc::c_int = 100;
    const ESP_IN_UDP: libc::c_int = 2;
    let socket = UdpSocket::bind(("0.0.0.0", port))?;
    set_option(&socket, libc::IPPROTO_UDP, UDP_ENCAP, &ESP_IN_UDP)?;
    Ok(socket)
}

pub fn set_option<T>(
    socket: &impl AsRawFd,
    level: libc::c_int,
    name: libc::c_int,
    value: &T,
) -> io::Result<()> {
    // SAFETY: the kernel reads no more than the given size of `value`.
    let result = unsafe {
        libc::setsockopt(
            socket.as_raw_fd(),
            level,
            name,
            std::ptr::from_ref(value).cast(),
            size_of::<T>() as u32,
        )
    };
    check(result)
}

/// How many frames a packet socket had no room for since the last call.
pub fn dropped_frames(socket: &impl AsRawFd) -> io::Result<u32> {
    let mut counts = libc::tpacket_stats { tp_packets: 0, tp_drops: 0 };
    let mut len = size_of_val(&counts) as libc::socklen_t;
    // SAFETY: the kernel writes no more than `len` bytes of `counts`.
    let result = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_PACKET,
            libc::PACKET_STATISTICS,
            (&raw mut counts).cast(),
            &mut len,
        )
    };
    check(result)?;
    Ok(counts.tp_drops)
}

/// Makes this thread run only when no other can.
pub fn yield_to_all() -> io::Result<()> {
    let parameter = libc::sched_param { sched_priority: 0 };
    // SAFETY: the parameter is whole, and is only read.
    check(unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &parameter) })
}

/// The CPU time of another process, or 0 if it has gone.
pub fn process_cpu_seconds(pid: u32) -> f64 {
    let mut clock = 0;
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both calls only fill in the values that they are given.
    unsafe {
        if libc::clock_getcpuclockid(pid as libc::pid_t, &mut clock) == 0 {
            libc::clock_gettime(clock, &mut time);
        }
    }
    time.tv_sec as f64 + time.tv_nsec as f64 / SECOND as f64
}

/// Has the kernel end the child when this thread ends, for a program that ignores a closed pipe.
pub fn end_with_parent(command: &mut std::process::Command) {
    let ask = || Ok(set_parent_process_death_signal(Some(Signal::KILL))?);
    // SAFETY: between fork and exec this makes one system call, and allocates nothing.
    unsafe { command.pre_exec(ask) };
}
