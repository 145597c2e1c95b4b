//! The packets of long connections, and the frames outside connections, wait in a temporary file.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use wiretoll_files::{Shelf, Ticket};
use wiretoll_phases::{Connection, Mark, OtherFrame, Overflow, Side};

const OTHERS_AT_ONCE: usize = 4096;

/// Says which frames outside connections count, and who sent them.
type Choice = Box<dyn Fn(OtherFrame) -> Option<OtherFrame> + Send + Sync>;

pub struct MarkShelf {
    choose: Choice,
    stored: Mutex<Stored>,
}

#[derive(Default)]
struct Stored {
    marks: Shelf<Mark>,
    tickets_of_marks: Vec<Ticket>,
    others: Shelf<Other>,
    tickets_of_others: Vec<Ticket>,
    latest_others: Vec<Other>,
    /// The analyser cannot stop for it, so it is told when anything is taken back.
    failure: Option<io::Error>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Other {
    at_s: f64,
    bytes: u32,
    from: Side,
}

impl MarkShelf {
    pub fn new(choose: impl Fn(OtherFrame) -> Option<OtherFrame> + Send + Sync + 'static) -> Self {
        Self { choose: Box::new(choose), stored: Mutex::default() }
    }

    fn stored(&self) -> MutexGuard<'_, Stored> {
        self.stored.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn intact(&self) -> io::Result<MutexGuard<'_, Stored>> {
        let mut stored = self.stored();
        match stored.failure.take() {
            Some(error) => Err(error),
            None => Ok(stored),
        }
    }

    /// For when the whole capture has been read.
    pub fn for_each_other(
        &self,
        mut each: impl FnMut(OtherFrame) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut stored = self.intact()?;
        let mut pass_on = |others: &[Other]| {
            for other in others {
                let mut frame = OtherFrame::new(other.at_s, other.bytes);
                frame.from = other.from;
                each(frame)?;
            }
            Ok::<_, io::Error>(())
        };
        for ticket in std::mem::take(&mut stored.tickets_of_others) {
            pass_on(&stored.others.get(ticket)?)?;
        }
        pass_on(&stored.latest_others)
    }
}

impl std::fmt::Debug for MarkShelf {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("MarkShelf")
    }
}

impl Overflow for MarkShelf {
    fn put_marks(&self, marks: &[Mark]) -> usize {
        let mut stored = self.stored();
        let number = stored.tickets_of_marks.len();
        match stored.marks.put(marks) {
            Ok(ticket) => stored.tickets_of_marks.push(ticket),
            Err(error) => stored.failure = Some(error),
        }
        number
    }

    fn put_other(&self, frame: OtherFrame) {
        let Some(OtherFrame { at_s, bytes, from, .. }) = (self.choose)(frame) else { return };
        let stored = &mut *self.stored();
        stored.latest_others.push(Other { at_s, bytes, from });
        if stored.latest_others.len() == OTHERS_AT_ONCE {
            match stored.others.put(&stored.latest_others) {
                Ok(ticket) => stored.tickets_of_others.push(ticket),
                Err(error) => stored.failure = Some(error),
            }
            stored.latest_others.clear();
        }
    }
}

/// A connection with all of its packets, wherever they are.
#[derive(Clone, Copy)]
pub struct Marks<'a> {
    pub connection: &'a Connection,
    /// `None` if the connection has them all.
    pub shelf: Option<&'a MarkShelf>,
}

impl Marks<'_> {
    /// In the capture's order.
    pub(crate) fn for_each(self, mut each: impl FnMut(&Mark) -> io::Result<()>) -> io::Result<()> {
        let shelved = &self.connection.shelved;
        if let Some(shelf) = self.shelf {
            for number in &shelved.numbers {
                let mut stored = shelf.intact()?;
                let ticket = stored.tickets_of_marks[*number];
                let mut marks = stored.marks.get(ticket)?;
                drop(stored);
                shelved.mend(&mut marks);
                marks.iter().try_for_each(&mut each)?;
            }
        }
        self.connection.timeline.iter().try_for_each(each)
    }
}
