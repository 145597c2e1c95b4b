//! A flow's two directions.

/// An index into a pair of values: 0 is the direction of a flow's first packet, and `1 - dir` is
/// the opposite of `dir`. Which end is the client is only settled when the flow ends.
pub(crate) type Dir = usize;
