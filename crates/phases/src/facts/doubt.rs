//! Faults of a capture that bear on a connection's figures.

use crate::named::named;

named!(Doubt {
    JoinedMidStream = "joined_mid_stream",
    OneDirection = "one_direction",
    LostSegments = "lost_segments",
    SnapLength = "snap_length",
    Offload = "offload",
    Duplicates = "duplicates",
    KeysMissing = "keys_missing",
    KeysWrong = "keys_wrong",
    Evicted = "evicted",
    NewPort = "new_port",
});

impl Doubt {
    /// Why something did not decrypt.
    pub(crate) fn about_keys(had_key: bool) -> Self {
        if had_key { Self::KeysWrong } else { Self::KeysMissing }
    }

    fn bit(self) -> u16 {
        1 << self as u16
    }

    /// What to say after "N connections".
    pub fn warning(self) -> &'static str {
        match self {
            Self::JoinedMidStream => {
                "began before the capture did, so the set-up is missing; start capturing before \
                 the device connects"
            }
            Self::OneDirection => {
                "showed one direction only, so the other's bytes are missing; check the capture \
                 filter and interface"
            }
            Self::LostSegments => {
                "lacked segments that the capture missed, so the wire carried more bytes than \
                 counted"
            }
            Self::SnapLength => {
                "had frames cut by the snap length; totals are exact, but phases and layers may \
                 not be (capture with -s 0)"
            }
            Self::Offload => {
                "had offload-sized frames, so the wire carried more headers than counted (ethtool \
                 -K IFACE tso off gso off gro off)"
            }
            Self::Duplicates => {
                "showed the same packet twice, as a capture on several interfaces does; the \
                 copies count as retransmitted"
            }
            Self::KeysMissing => {
                "had no entry among the keys given, so encrypted parts are inferred"
            }
            Self::KeysWrong => {
                "did not decrypt with the keys given, so encrypted parts are inferred"
            }
            Self::Evicted => {
                "had to be reported early because too many were open at once; later packets start \
                 a new connection"
            }
            Self::NewPort => {
                "carried on an earlier DTLS session from a new port, as when a NAT has forgotten \
                 the device; without a connection id, the server cannot read such records"
            }
        }
    }
}

/// A set of doubts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Doubts {
    bits: u16,
}

impl Doubts {
    #[inline]
    pub fn raise(&mut self, doubt: Doubt) {
        self.bits |= doubt.bit();
    }

    pub fn has(self, doubt: Doubt) -> bool {
        self.bits & doubt.bit() != 0
    }

    pub fn list(self) -> Vec<Doubt> {
        Doubt::ALL.into_iter().filter(|doubt| self.has(*doubt)).collect()
    }
}
