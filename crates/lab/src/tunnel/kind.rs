//! What kind of tunnel a trial has, and what that takes.

use wiretoll_study::{Ike, Ipsec, Mode, Protection};

/// Tunnels of one kind run the same code.
#[derive(PartialEq, Eq, Hash)]
pub enum TunnelKind {
    None,
    Ipsec { esp: String, mode: Mode, ike: Ike },
    Wireguard,
}

impl TunnelKind {
    pub fn of(protection: &Protection) -> Self {
        match protection {
            Protection::Ipsec(Ipsec { esp, mode, ike, .. }) => {
                Self::Ipsec { esp: esp.name.clone(), mode: *mode, ike: *ike }
            }
            Protection::Wireguard => Self::Wireguard,
            _ => Self::None,
        }
    }
}

/// The kernel's modules that a tunnel needs, whatever its cipher.
pub fn modules(protection: &Protection) -> &'static [&'static str] {
    match protection {
        Protection::Wireguard => &["wireguard"],
        _ if is_l2tp(protection) => &["esp4", "xfrm_user", "ppp_async", "l2tp_ppp"],
        Protection::Ipsec(_) => &["esp4", "xfrm_user"],
        _ => &[],
    }
}

/// Whether IKE agrees on its keys.
pub fn negotiates(protection: &Protection) -> bool {
    protection.ipsec().is_some_and(Ipsec::negotiates)
}

pub fn is_l2tp(protection: &Protection) -> bool {
    protection.ipsec().is_some_and(|ipsec| ipsec.mode == Mode::L2tp)
}

pub fn has_daemons(protection: &Protection) -> bool {
    negotiates(protection) || is_l2tp(protection)
}
