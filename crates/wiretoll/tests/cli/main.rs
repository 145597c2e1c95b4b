//! The real binary, driven as a user would.

mod advice;
mod bad_input;
mod common;
mod compare;
mod containers;
mod energy;
mod fixtures;
mod handshakes;
mod lab;
mod limits;
mod many;
mod people;
mod promises;
mod public;
mod python;
mod real_networks;
mod reports;
mod studies;
mod traces;
mod tunnels;
mod workloads;
