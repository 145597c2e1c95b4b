//! The SYNs: which connection they belong to, where each stream starts, and the round trip.

use wiretoll_capture::{Nanos, TcpHeader};

use super::Tcp;
use crate::Dir;
use crate::ledger::{Connected, Ledger};

/// Two pauses are alike if they differ by less than one part in this many.
const ALIKE_WITHIN: Nanos = 5;

impl Tcp {
    /// Whether a SYN belongs to a new connection on these ports.
    pub fn is_replaced_by(&self, dir: Dir, header: &TcpHeader) -> bool {
        let half = &self.halves[dir];
        let is_repeat = half.base.is_none_or(|base| base == header.seq.wrapping_add(1));
        let Some(ack) = header.ack else {
            return !is_repeat || self.halves.iter().all(|half| half.fin.is_some());
        };
        let is_opening = self.halves[1 - dir].syn.is_some() && half.sent == 0 && !self.is_closed();
        // A server that keeps no state answers a repeated SYN with a fresh number.
        !is_repeat && !self.answers_syn(dir, ack) && !is_opening
    }

    /// Data in a SYN may be acknowledged with it.
    fn answers_syn(&self, dir: Dir, ack: u32) -> bool {
        let peer = &self.halves[1 - dir];
        let most = if self.halves[dir].has_settled() { 0 } else { peer.sent };
        peer.offset(ack).is_some_and(|offset| (0..=most).contains(&offset))
    }

    /// Returns false for a SYN-ACK that the client cannot have taken.
    pub(super) fn syn(&mut self, dir: Dir, header: &TcpHeader, time: Nanos) -> bool {
        let base = header.seq.wrapping_add(1);
        let is_for_another_syn = self.halves[1 - dir].syn.is_some()
            && header.ack.is_some_and(|ack| !self.answers_syn(dir, ack));
        let half = &mut self.halves[dir];
        let is_known = half.base == Some(base);
        if is_for_another_syn && !is_known {
            return false;
        }
        half.count_syn(time);
        if header.ack.is_some() && half.has_settled() && !is_known {
            return false;
        }
        if half.sent == 0 {
            half.propose(base);
        }
        half.syn = Some(time);
        half.mss = header.mss;
        self.opener.get_or_insert(if header.ack.is_some() { 1 - dir } else { dir });
        let peer = &mut self.halves[1 - dir];
        peer.base = peer.base.or(header.ack);
        self.payload.starts_here();
        true
    }

    pub(super) fn connected(&mut self, opener: Dir, time: Nanos, ledger: &mut Ledger) {
        ledger.connected = Some(Connected { time, by: opener });
        if let Some(syn) = self.halves[opener].syn
            && let Some(answer) = self.halves[1 - opener].syn
            && syn <= answer
            && answer <= time
        {
            let mut legs = [answer - syn; 2];
            legs[opener] = time - answer;
            ledger.legs = Some(legs);
        }
    }

    /// A SYN that was sent again too soon gets two answers, as far apart as the SYNs were. The
    /// round trip then runs from the first SYN, and not from the latest.
    pub(super) fn retime_resent_syn(&self, ledger: &mut Ledger) {
        if let Some(opener) = self.opener
            && let [Some(syn), Some(resent)] = self.halves[opener].first_syns
            && let [Some(answer), Some(second_answer)] = self.halves[1 - opener].first_syns
            && let Some(legs) = &mut ledger.legs
            && resent < answer
        {
            let pause = resent - syn;
            if (second_answer - answer).abs_diff(pause) < (pause / ALIKE_WITHIN).max(0) as u64 {
                legs[1 - opener] = answer - syn;
            }
        }
    }
}
