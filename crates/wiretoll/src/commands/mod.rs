pub mod about;
pub mod analyze;
pub mod decide;
pub mod lists;
mod many;
pub mod power;
pub mod report;
pub mod run;
pub mod serve;
