//! System calls that have no safe wrapper.
#![allow(unsafe_code)]

use std::io;
use std::net::UdpSocket;
use std::os::fd::AsRawFd;

use rustix::thread::UnshareFlags;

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
        request
            .ifr_name
            .iter_mut()
            .zip(interface.bytes().take(libc::IFNAMSIZ - 1))
            .for_each(|(to, byte)| *to = byte as _);
        // SAFETY: `request` has a terminated name and points at an `ethtool_value`; both outlive the call.
        if unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCETHTOOL as _, &mut request) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
