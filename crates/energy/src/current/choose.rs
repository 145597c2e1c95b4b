//! Divides a modelled draw into wake-ups, and picks those that are worth a plot.

use std::ops::Range;

use wiretoll_device::{Activity, Profile};
use wiretoll_phases::Mark;

use super::piece::{Cause, Current, Piece};
use crate::timeline::Timeline;

/// A radio that rests for less than this is only waiting for an answer.
const SHORTEST_SLEEP_S: f64 = 1.0;
/// A longer silence, in which the CPU rests too, ends an exchange.
const LONGEST_PAUSE_S: f64 = 1.5;

pub(crate) struct WakeUps<'a> {
    profile: &'a Profile,
    pieces: Vec<Piece>,
    packets: Vec<Mark>,
    /// Those that have packets, in order.
    spans: Vec<Range<f64>>,
}

impl<'a> WakeUps<'a> {
    pub fn new(profile: &'a Profile, mut pieces: Vec<Piece>, timelines: &[Timeline]) -> Self {
        pieces.sort_by(|a, b| a.from_s.total_cmp(&b.from_s));
        let marks = timelines.iter().flat_map(|timeline| timeline.marks.iter());
        let mut packets: Vec<Mark> = marks.copied().collect();
        packets.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
        let awake = pieces.iter().map(|piece| piece.from_s..piece.to_s);
        let moments = packets.iter().map(|packet| packet.at_s..packet.at_s);
        let mut spans = joined(awake.chain(moments).collect(), SHORTEST_SLEEP_S);
        spans.retain(|span| span.end > span.start && !packets_in(&packets, span).is_empty());
        Self { profile, pieces, packets, spans }
    }

    /// The costliest wake-up, and before it all of them if there are several.
    pub fn of_capture(&self) -> Vec<Current> {
        let Some(costliest) = self.costliest() else { return Vec::new() };
        let mut currents = vec![self.one(costliest, None)];
        if let [first, .., last] = &self.spans[..] {
            let title = format!("All {} wake-ups", self.spans.len());
            currents.insert(0, self.cut(title, first.start..last.end, None));
        }
        currents
    }

    /// Of repeated requests, the wake-up of the one that ended at `typical_s`, and then the first.
    pub fn of_trial(&self, typical_s: Option<f64>) -> Vec<Current> {
        let Some(typical_s) = typical_s else {
            return Vec::from_iter(self.costliest().map(|index| self.one(index, None)));
        };
        let begun = self.spans.partition_point(|span| span.start <= typical_s);
        match begun {
            0 => Vec::new(),
            1 => vec![self.one(0, Some(typical_s))],
            _ => vec![self.one(begun - 1, Some(typical_s)), self.one(0, None)],
        }
    }

    fn costliest(&self) -> Option<usize> {
        let joules = |span| self.pieces_in(span).iter().map(Piece::joules).sum::<f64>();
        let costs = self.spans.iter().map(joules).enumerate();
        costs.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(index, _)| index)
    }

    fn one(&self, index: usize, typical_s: Option<f64>) -> Current {
        let title = match self.spans.len() {
            1 => "One wake-up".into(),
            count => format!("Wake-up {} of {count}", index + 1),
        };
        self.cut(title, self.spans[index].clone(), typical_s)
    }

    fn cut(&self, title: String, span: Range<f64>, typical_s: Option<f64>) -> Current {
        let start_s = span.start;
        let exchange = self.exchange(&span, typical_s).unwrap_or(span.clone());
        let moved = |piece: &Piece| Piece {
            from_s: piece.from_s - start_s,
            to_s: piece.to_s - start_s,
            ..*piece
        };
        let packets = packets_in(&self.packets, &span).iter();
        Current {
            title,
            volts: self.profile.voltage(),
            idle_w: self.profile.idle_w(),
            duration_s: span.end - start_s,
            pieces: self.pieces_in(&span).iter().map(moved).collect(),
            packets: packets.map(|mark| Mark { at_s: mark.at_s - start_s, ..*mark }).collect(),
            exchange: exchange.start - start_s..exchange.end - start_s,
        }
    }

    /// The last that began by `typical_s`, or else the one with the most bytes.
    fn exchange(&self, span: &Range<f64>, typical_s: Option<f64>) -> Option<Range<f64>> {
        let is_work = |piece: &&Piece| match piece.cause {
            Cause::Radio(activity) => matches!(activity, Activity::Send | Activity::Receive),
            _ => true,
        };
        let work = self.pieces_in(span).iter().filter(is_work);
        let mut busy: Vec<_> = work.map(|piece| piece.from_s..piece.to_s).collect();
        busy.extend(packets_in(&self.packets, span).iter().map(|mark| mark.at_s..mark.at_s));
        let mut exchanges = joined(busy, LONGEST_PAUSE_S).into_iter();
        match typical_s {
            Some(typical_s) => exchanges.rfind(|exchange| exchange.start <= typical_s),
            None => exchanges.max_by_key(|exchange| {
                let packets = packets_in(&self.packets, exchange);
                packets.iter().map(|mark| u64::from(mark.bytes)).sum::<u64>()
            }),
        }
    }

    fn pieces_in(&self, span: &Range<f64>) -> &[Piece] {
        let later = &self.pieces[self.pieces.partition_point(|it| it.from_s < span.start)..];
        &later[..later.partition_point(|piece| piece.from_s <= span.end)]
    }
}

fn packets_in<'a>(sorted: &'a [Mark], span: &Range<f64>) -> &'a [Mark] {
    let later = &sorted[sorted.partition_point(|mark| mark.at_s < span.start)..];
    &later[..later.partition_point(|mark| mark.at_s <= span.end)]
}

/// In order, and with those that are less than `gap_s` apart as one.
pub(crate) fn joined(mut spans: Vec<Range<f64>>, gap_s: f64) -> Vec<Range<f64>> {
    spans.sort_by(|a, b| a.start.total_cmp(&b.start));
    spans.dedup_by(|next, kept| {
        let joins = next.start - kept.end < gap_s;
        if joins {
            kept.end = kept.end.max(next.end);
        }
        joins
    });
    spans
}
