//! Two hosts against each other. Expected values are from the RFCs, by arithmetic.

mod endurance;
mod rules;
mod wire;
