//! A web page as the lab loads it: made up from a study's keys, or taken from a browser's HAR file.

mod har;
mod lanes;

pub use lanes::{Lane, WebPage};
