//! Where the timeline goes if it must not stay in memory.

use std::fmt::Debug;

use crate::{Mark, OtherFrame};

/// A connection keeps fewer marks than this, and the overflow gets the earlier ones.
pub(crate) const MOST_KEPT_MARKS: usize = 2048;

pub trait Overflow: Debug + Send + Sync {
    /// Returns a number by which they can be had again. [`Shelved::mend`] must then be applied.
    fn put_marks(&self, marks: &[Mark]) -> usize;

    /// A frame that is in no connection.
    fn put_other(&self, frame: OtherFrame);
}

/// The marks of a connection that went to an [`Overflow`], and precede those that it kept.
#[derive(Clone, Debug, Default)]
pub struct Shelved {
    pub numbers: Vec<usize>,
    /// Which end is the client was known only later, and it is not the one that sent first.
    pub(crate) has_sides_swapped: bool,
}

impl Shelved {
    pub fn mend(&self, marks: &mut [Mark]) {
        if self.has_sides_swapped {
            for mark in marks {
                mark.from = mark.from.other();
            }
        }
    }
}
