//! When a connection's phases and packets happen: as captured, or as a slower device would have it.

use std::borrow::Cow;

use wiretoll_phases::{Connection, Mark, PerPhase, Phase, Silence, Span, spans_between};

/// A stretch of a capture's time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub after_s: f64,
    pub until_s: f64,
    /// As if the connections had stayed open.
    pub skips_close: bool,
}

impl Window {
    pub fn holds(&self, mark: &Mark) -> bool {
        let is_skipped = self.skips_close && mark.phase == Phase::Close;
        self.after_s < mark.at_s && mark.at_s <= self.until_s && !is_skipped
    }
}

#[derive(Clone, Debug)]
pub struct Timeline<'a> {
    /// For everything but its times.
    pub(crate) connection: &'a Connection,
    pub(crate) start_s: f64,
    pub(crate) duration_s: f64,
    pub(crate) phases_s: PerPhase<f64>,
    pub(crate) spans: Vec<Span>,
    pub(crate) marks: Cow<'a, [Mark]>,
}

impl<'a> Timeline<'a> {
    pub fn as_captured(connection: &'a Connection) -> Self {
        Self {
            connection,
            start_s: connection.start_s,
            duration_s: connection.duration_s,
            phases_s: PerPhase::from_fn(|phase| connection.phases[phase].duration_s),
            spans: connection.spans(),
            marks: Cow::Borrowed(&connection.timeline),
        }
    }

    /// With each moment of each phase moved to where `warp` puts it. That must keep their order.
    pub(crate) fn warped(connection: &'a Connection, warp: impl Fn(f64, Phase) -> f64) -> Self {
        let start_s = warp(connection.start_s, Phase::Connect);
        let duration_s = warp(connection.end_s(), Phase::Close) - start_s;
        let starts_s = PerPhase::from_fn(|phase| warp(connection.phases[phase].start_s, phase));
        let silence = |silence: &Silence| Silence {
            from_s: warp(silence.from_s, Phase::Idle),
            to_s: warp(silence.to_s, Phase::Data),
        };
        let silences: Vec<_> = connection.silences.iter().map(silence).collect();
        let spans = spans_between(starts_s, &silences, start_s + duration_s);
        let mark = |mark: &Mark| Mark { at_s: warp(mark.at_s, mark.phase), ..*mark };
        Self {
            connection,
            start_s,
            duration_s,
            phases_s: growth_by_phase(&spans, |time_s| time_s),
            spans,
            marks: connection.timeline.iter().map(mark).collect(),
        }
    }

    /// With only some of its packets.
    pub fn keeping(self, is_kept: impl Fn(&Mark) -> bool) -> Self {
        Self { marks: self.marks.iter().copied().filter(is_kept).collect(), ..self }
    }

    /// With these packets in place of its own, for what the radio would then do.
    pub fn with_marks(self, marks: Vec<Mark>) -> Self {
        Self { marks: marks.into(), ..self }
    }

    pub(crate) fn without_close(mut self) -> Self {
        self.spans.retain(|span| span.phase != Phase::Close);
        self.keeping(|mark| mark.phase != Phase::Close)
    }

    pub(crate) fn end_s(&self) -> f64 {
        self.start_s + self.duration_s
    }
}

/// How much a running total grows during each phase.
pub(crate) fn growth_by_phase(spans: &[Span], total_at: impl Fn(f64) -> f64) -> PerPhase<f64> {
    let mut sums = PerPhase::<f64>::default();
    for span in spans {
        sums[span.phase] = sums[span.phase] + total_at(span.to_s) - total_at(span.from_s);
    }
    sums
}

/// From the first frame of any of them to the last.
pub(crate) fn elapsed_s(timelines: &[Timeline]) -> f64 {
    let start_s = timelines.iter().map(|timeline| timeline.start_s).reduce(f64::min);
    let end_s = timelines.iter().map(Timeline::end_s).reduce(f64::max);
    end_s.zip(start_s).map_or(0.0, |(end_s, start_s)| end_s - start_s)
}

pub(crate) fn as_captured<'a>(
    connections: impl IntoIterator<Item = &'a Connection>,
) -> Vec<Timeline<'a>> {
    connections.into_iter().map(Timeline::as_captured).collect()
}
