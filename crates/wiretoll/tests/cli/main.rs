//! The real binary, driven as a user would.

mod bad_input;
mod common;
mod containers;
mod energy;
mod fixtures;
mod handshakes;
mod lab;
mod people;
mod public;
mod real_networks;
mod studies;
mod traces;
mod tunnels;
mod workloads;
