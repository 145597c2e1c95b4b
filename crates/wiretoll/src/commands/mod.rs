pub mod analyze;
pub mod lists;
pub mod power;
pub mod report;
pub mod run;
pub mod serve;
