//! Variants of UDP captures: moved to other ports and hosts, reordered, resent and mirrored.

mod copies;
mod flow;
mod moves;
mod oscore;
mod recognition;
mod shuffled;
