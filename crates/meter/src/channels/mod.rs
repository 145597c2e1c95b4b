//! Which of a file's columns or signals give the device's draw. Tables and binary files share
//! these rules, and where two answers are possible the rules ask.

mod choice;
mod column;
mod load;
mod names;
mod supply;
mod unit;

pub(crate) use column::{Column, find_name, follow_user};
pub(crate) use load::{Load, is_unreal};
pub(crate) use names::Name;
pub(crate) use unit::{Quantity, Unit};
