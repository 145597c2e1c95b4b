//! Runs a device, and the same device at each end of its unknowns, through a capture's events.
//! They go a batch at a time, and each keeps only the steps that some slot still needs.

use std::collections::VecDeque;
use std::io;

use wiretoll_device::{Frame, Profile, RadioMachine, Stretch};
use wiretoll_files::parallel;

use super::busy::busy;
use super::frames::Exchanges;
use super::steps::Steps;
use crate::account::Sums;
use crate::slots::{Slicer, Slot};
use crate::stream::{Event, Events, Shares, SharesWriter};

const BATCH_EVENTS: usize = 1 << 14;
/// A slot is priced once the steps are known this far past it, which is more than any rounding.
const MARGIN_S: f64 = 1e-3;

/// One device's way through the capture.
pub(super) struct Course {
    radio: RadioMachine,
    /// Those of the phases' own powers that last beyond the steps.
    busy: Vec<Stretch>,
    pub steps: Steps,
    pub sums: Sums,
    /// How many of the waiting slots it has priced.
    priced: usize,
    /// For each slot that the latest batch priced, its end and [`Sums::each_j`] there.
    running: Vec<(f64, f64)>,
}

#[derive(Default)]
struct Batch {
    frames: Vec<Frame>,
    busy: Vec<Stretch>,
    /// With those of earlier batches that some course has not yet priced.
    slots: Vec<Slot>,
    is_last: bool,
}

/// Returns a course for each profile, and the connections' shares on the first.
pub(super) fn sweep(profiles: &[&Profile], events: Events) -> io::Result<(Vec<Course>, Shares)> {
    let mut courses: Vec<Course> = profiles.iter().map(|profile| Course::new(profile)).collect();
    let mut events = events.in_order()?;
    let mut slicer = Slicer::default();
    let mut exchanges = Exchanges::default();
    let mut batch = Batch::default();
    let mut shares = SharesWriter::default();
    // The moments at which connections await their running share.
    let mut awaited = VecDeque::new();
    while !batch.is_last {
        let mut until_s = f64::NEG_INFINITY;
        for _ in 0..BATCH_EVENTS {
            let Some(event) = events.take()? else {
                batch.is_last = true;
                break;
            };
            until_s = event.at_s();
            match event {
                Event::Change(change, connection) => {
                    batch.slots.extend(slicer.change(change));
                    awaited.push_back((change.at_s, connection));
                }
                Event::Busy { from_s, to_s, watts } => batch.busy.push(busy(from_s, to_s, watts)),
                Event::Frame(placed) => batch.frames.push(exchanges.frame(placed)),
                Event::OtherFrame(placed) => {
                    batch.slots.extend(slicer.other_frame(placed.at_s));
                    batch.frames.push(exchanges.frame(placed));
                }
            }
        }
        if batch.is_last {
            batch.slots.push(std::mem::take(&mut slicer).finish());
        } else {
            batch.slots.extend(slicer.cut_if_open(until_s));
        }

        batch.run(&mut courses);
        for (until_s, joules) in courses[0].running.drain(..) {
            while let Some((at_s, connection)) = awaited.pop_front_if(|(at_s, _)| *at_s <= until_s)
            {
                shares.add(connection, at_s, joules)?;
            }
        }
    }
    Ok((courses, shares.finish(false)?))
}

impl Batch {
    fn run(&mut self, courses: &mut [Course]) {
        let jobs = courses.iter_mut().enumerate().collect();
        parallel::map(jobs, parallel::threads(None), |(index, course)| {
            course.take(self, index == 0)
        });
        let priced = courses.iter().map(|course| course.priced).min().unwrap_or(0);
        for course in courses {
            course.priced -= priced;
        }
        self.slots.drain(..priced);
        self.frames.clear();
        self.busy.clear();
    }
}

impl Course {
    fn new(profile: &Profile) -> Self {
        Self {
            radio: RadioMachine::new(profile.behaviour()),
            busy: Vec::new(),
            steps: Steps::default(),
            sums: Sums::default(),
            priced: 0,
            running: Vec::new(),
        }
    }

    fn take(&mut self, batch: &Batch, notes_running: bool) {
        for frame in &batch.frames {
            self.radio.frame(*frame);
        }
        let (mut stretches, known_until_s) = self.radio.take_stretches(batch.is_last);
        let first_measured = stretches.len();
        self.busy.extend(&batch.busy);
        for stretch in &mut self.busy {
            if stretch.from_s < known_until_s {
                stretches.push(Stretch { to_s: stretch.to_s.min(known_until_s), ..*stretch });
                stretch.from_s = known_until_s;
            }
        }
        self.busy.retain(|stretch| stretch.to_s > known_until_s);
        self.steps.extend(&stretches, first_measured);

        let is_known = |slot: &&Slot| batch.is_last || slot.to_s + MARGIN_S < known_until_s;
        let mut priced_until_s = f64::NEG_INFINITY;
        for slot in batch.slots[self.priced..].iter().take_while(is_known) {
            self.sums.add(&self.steps, slot);
            self.priced += 1;
            priced_until_s = slot.to_s;
            if notes_running {
                self.running.push((slot.to_s, self.sums.each_j));
            }
        }
        self.steps.forget_before(priced_until_s);
    }
}
