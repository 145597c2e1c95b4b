//! smoltcp's side of the link. It sees IP packets: the Ethernet header is added here, so that no
//! ARP is needed.

use std::io;
use std::rc::Rc;

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::net::{SendFlags, send};
use smoltcp::phy::{self, DeviceCapabilities, Medium};
use smoltcp::time::Instant;
use tokio::net::UnixDatagram;
use wiretoll_phases::Side;
use wiretoll_stacks::Role;

use crate::packet::ETHERNET_LEN;
use crate::port::{LARGEST_FRAME, LINK_FD};

const ETHERTYPE_IPV4: [u8; 2] = [8, 0];
const ETHERNET_MTU: usize = 1500;

/// Must be the first thing that an end's process does.
#[allow(unsafe_code)]
pub fn claim_inherited_link() -> io::Result<()> {
    // SAFETY: nothing in this process has opened a descriptor yet.
    unsafe { command_fds::inherited::init_inherited_fds() }
}

pub struct Device {
    pub link: Rc<UnixDatagram>,
    pub mtu: usize,
    received: Vec<u8>,
    /// It always begins with the Ethernet header.
    sending: Vec<u8>,
}

impl Device {
    pub fn inherited(side: Side) -> Result<Self> {
        let descriptor = command_fds::inherited::take_fd_ownership(LINK_FD)?;
        let link = std::os::unix::net::UnixDatagram::from(descriptor);
        link.set_nonblocking(true)?;
        Ok(Self {
            link: Rc::new(UnixDatagram::from_std(link)?),
            mtu: ETHERNET_MTU,
            received: vec![0; LARGEST_FRAME],
            sending: [&mac(side.other())[..], &mac(side), &ETHERTYPE_IPV4].concat(),
        })
    }
}

fn mac(side: Side) -> [u8; 6] {
    match side {
        Side::Client => Role::Client.mac(),
        Side::Server => Role::Server.mac(),
    }
}

pub struct Received<'a> {
    packet: &'a [u8],
}

pub struct Sending<'a> {
    link: &'a UnixDatagram,
    frame: &'a mut Vec<u8>,
}

impl phy::Device for Device {
    type RxToken<'a> = Received<'a>;
    type TxToken<'a> = Sending<'a>;

    fn receive(&mut self, _: Instant) -> Option<(Received<'_>, Sending<'_>)> {
        let len = self.link.try_recv(&mut self.received).ok()?;
        let packet = self.received.get(ETHERNET_LEN..len)?;
        Some((Received { packet }, Sending { link: &self.link, frame: &mut self.sending }))
    }

    fn transmit(&mut self, _: Instant) -> Option<Sending<'_>> {
        Some(Sending { link: &self.link, frame: &mut self.sending })
    }

    fn capabilities(&self) -> DeviceCapabilities {
        let mut capabilities = DeviceCapabilities::default();
        capabilities.medium = Medium::Ip;
        capabilities.max_transmission_unit = self.mtu;
        capabilities
    }
}

impl phy::RxToken for Received<'_> {
    fn consume<R, F: FnOnce(&[u8]) -> R>(self, read: F) -> R {
        read(self.packet)
    }
}

impl phy::TxToken for Sending<'_> {
    fn consume<R, F: FnOnce(&mut [u8]) -> R>(self, len: usize, fill: F) -> R {
        self.frame.resize(ETHERNET_LEN + len, 0);
        let result = fill(&mut self.frame[ETHERNET_LEN..]);
        // The rig always reads, so that a full socket clears at once. Any other failure loses the
        // frame.
        while let Err(Errno::AGAIN | Errno::NOBUFS) =
            send(self.link, self.frame, SendFlags::empty())
        {
            poll(&mut [PollFd::new(self.link, PollFlags::OUT)], None).ok();
        }
        result
    }
}
