//! A file for each command, or for a few that belong together.

pub mod about;
pub mod accuracy;
pub mod advise;
pub mod analyze;
pub mod calibrate;
pub mod compare;
mod figures;
pub mod import;
mod lab;
pub mod lists;
pub mod plan;
pub mod plan_output;
pub mod power;
pub mod report;
pub mod run;
pub mod serve;
