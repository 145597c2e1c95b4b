//! The network that a host sees inside a tunnel.

use wiretoll_stacks::{Role, Trial};
use wiretoll_study::{Protection, Spec, Work};

use super::addresses::INNER;
use super::{esp, wireguard};
use crate::host::Interface;
use crate::ip::LONGEST_PACKET;

/// The longest packet that crosses the link in one frame. Without a tunnel it is the link's MTU.
pub fn inner_mtu(spec: &Spec) -> u32 {
    let link_mtu = spec.route.link.mtu;
    match &spec.protection {
        Protection::Ipsec(ipsec) => esp::inner_mtu(ipsec, link_mtu),
        Protection::Wireguard => wireguard::inner_mtu(link_mtu),
        _ => link_mtu,
    }
}

pub fn interface(spec: &Spec, role: Role) -> Interface {
    let outside = Interface { address: role.address(), longest_packet: inner_mtu(spec) as usize };
    match spec.protection {
        // As in Linux, a datagram is protected whole and split afterwards.
        Protection::Ipsec(_) => Interface { longest_packet: LONGEST_PACKET, ..outside },
        Protection::Wireguard => Interface { address: INNER[role.side()], ..outside },
        _ => outside,
    }
}

/// The trial as its client and server are to know it.
pub fn seen_from_inside(spec: &Spec, mut trial: Trial) -> Trial {
    if !spec.protection.is_tunnel() {
        return trial;
    }
    trial.client_speaks_first |= spec.route.nat_timeout_s.is_some();
    // A stream is paced by what the link would carry without a tunnel.
    if trial.work.stream().is_none() {
        trial.route.link.mtu = inner_mtu(spec);
    }
    if let Work::Get(transfer) | Work::Post(transfer) = &mut trial.work {
        // The tunnel sends them.
        transfer.keep_alive_s = None;
    }
    trial
}
