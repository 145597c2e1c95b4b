//! Holds the client's receive window to the study's `window`, as its frames leave. Linux starts
//! from the window of its route, but recent kernels drop that limit at the first full segment, and
//! a socket's own limit with it.

use smoltcp::phy::ChecksumCapabilities;
use smoltcp::wire::{IpProtocol, Ipv4Packet, TcpPacket, TcpRepr};

use crate::packet::ETHERNET_LEN;

pub struct WindowLimit {
    bytes: u32,
    /// All of a client's connections have the same, and the lab's servers all accept it.
    scale: u8,
    frame: Vec<u8>,
}

impl WindowLimit {
    pub fn new(bytes: u32) -> Self {
        Self { bytes, scale: 0, frame: Vec::new() }
    }

    pub fn apply(&mut self, frame: &[u8]) -> &[u8] {
        frame.clone_into(&mut self.frame);
        self.lower_window();
        &self.frame
    }

    /// `None` for a frame that is not TCP.
    fn lower_window(&mut self) -> Option<()> {
        let mut ip = Ipv4Packet::new_checked(self.frame.get_mut(ETHERNET_LEN..)?).ok()?;
        if ip.version() != 4 || ip.next_header() != IpProtocol::Tcp {
            return None;
        }
        let from = ip.src_addr().into();
        let to = ip.dst_addr().into();
        let mut tcp = TcpPacket::new_checked(ip.payload_mut()).ok()?;
        let mut most = self.bytes >> self.scale;
        if tcp.syn() {
            let syn = TcpPacket::new_unchecked(tcp.as_ref());
            let syn = TcpRepr::parse(&syn, &from, &to, &ChecksumCapabilities::ignored()).ok()?;
            self.scale = syn.window_scale.unwrap_or(0);
            // A SYN's own window is not scaled.
            most = self.bytes;
        }
        if u32::from(tcp.window_len()) > most {
            tcp.set_window_len(most as u16);
            tcp.fill_checksum(&from, &to);
        }
        Some(())
    }
}
