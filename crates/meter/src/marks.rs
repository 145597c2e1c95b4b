//! The times during which a marker is high.

use wiretoll_units::show;

use crate::trace::{Bin, Span};

const MAX_MARKS: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Marks {
    /// The running totals at each mark's rise and at its fall.
    edges: Vec<[Bin; 2]>,
    /// For how many samples the line has been low. `None` before the first mark.
    low_samples: Option<u64>,
    glitches: u64,
    is_full: bool,
}

impl Marks {
    /// `now` has the running totals at this sample.
    #[inline]
    pub fn add(&mut self, is_high: bool, now: Bin) {
        if self.is_full {
            return;
        }
        let has_room = self.edges.len() < MAX_MARKS;
        match (is_high, self.low_samples, self.edges.last_mut()) {
            (true, Some(low @ (0 | 1)), Some([_, fall])) => {
                self.glitches += low;
                *fall = now;
            }
            (true, ..) if has_room => self.edges.push([now, now]),
            (true, ..) => self.is_full = true,
            (false, Some(0), Some([_, fall])) => *fall = now,
            (false, ..) => {}
        }
        self.low_samples = if is_high { Some(0) } else { self.low_samples.map(|low| low + 1) };
    }

    pub fn spans(&self) -> Vec<Span> {
        self.edges.iter().map(|[rise, fall]| Span { from: rise.end, to: fall.end }).collect()
    }

    pub fn edges(&self) -> &[Bin] {
        self.edges.as_flattened()
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.glitches > 0 {
            warnings.push(format!(
                "the marker drops for a single sample {}; each is taken for a glitch, and splits \
                 no wake-up",
                show::counted(self.glitches, "time")
            ));
        }
        if self.is_full {
            warnings.push(format!(
                "the marker rises over {} times, and is not followed after that; check the line, \
                 or split the trace",
                show::grouped(MAX_MARKS as u64)
            ));
        }
        warnings
    }
}
