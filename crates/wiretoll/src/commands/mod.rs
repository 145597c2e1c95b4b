pub mod analyze;
pub mod lists;
pub mod report;
pub mod run;
