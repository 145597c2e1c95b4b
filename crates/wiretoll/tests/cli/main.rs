//! The real binary, driven as a user would.

mod advice;
mod bad_input;
mod cases;
mod common;
mod compare;
mod containers;
mod energy;
mod fixtures;
mod gate;
mod handshakes;
mod lab;
mod limits;
mod many;
mod outputs;
mod people;
mod promises;
mod public;
mod python;
mod real_networks;
mod reports;
mod resuming;
mod studies;
mod traces;
mod tunnels;
mod typed_values;
mod workloads;
