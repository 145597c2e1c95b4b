//! Internal to wiretoll: a profile, and its radio and CPU as state machines.
