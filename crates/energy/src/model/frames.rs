//! The frames that a device's radio carries, and which of them end an exchange.

use wiretoll_device::{Frame, Profile};
use wiretoll_phases::OtherFrame;

use crate::timeline::Timeline;

/// A frame with its place in its connection.
struct Placed {
    frame: Frame,
    opens: bool,
    closes: bool,
    may_end_exchange: bool,
}

/// A frame ends an exchange if it closes a connection while no other is open. A look-up and a
/// frame outside connections never do: whatever follows within the radio's tail belongs to them.
pub(super) fn frames_in_order(
    profile: &Profile,
    timelines: &[Timeline],
    others: &[OtherFrame],
) -> Vec<Frame> {
    let framing = profile.behaviour().framing;
    let mut all = Vec::new();
    for timeline in timelines {
        let first = all.len();
        for mark in timeline.marks.iter() {
            let bytes = framing.on_air(1, mark.bytes.into(), mark.link_bytes.into());
            all.push(Placed {
                frame: Frame { at_s: mark.at_s, bytes, from: mark.from, is_last: false },
                opens: false,
                closes: false,
                may_end_exchange: !timeline.connection.is_chatter(),
            });
        }
        let own = &mut all[first..];
        own.sort_by(|a, b| a.frame.at_s.total_cmp(&b.frame.at_s));
        if let Some(last) = own.len().checked_sub(1) {
            own[0].opens = true;
            own[last].closes = true;
        }
    }
    for &OtherFrame { at_s, bytes, from, .. } in others {
        let frame = Frame { at_s, bytes: bytes.into(), from, is_last: false };
        all.push(Placed { frame, opens: false, closes: false, may_end_exchange: false });
    }
    all.sort_by(|a, b| a.frame.at_s.total_cmp(&b.frame.at_s));

    let mut open = 0;
    let mut frames = Vec::with_capacity(all.len());
    for placed in all {
        // Look-ups from one port are one connection, however far apart they are.
        if placed.may_end_exchange {
            open += i32::from(placed.opens) - i32::from(placed.closes);
        }
        let is_last = placed.may_end_exchange && placed.closes && open == 0;
        frames.push(Frame { is_last, ..placed.frame });
    }
    frames
}
