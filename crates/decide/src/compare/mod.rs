//! Two sets of trials side by side, and the budgets that the newer must keep to.

mod budget;
mod captures;
mod change;
mod comparison;
mod faults;
mod pairs;
mod plans;
mod traces;

pub use budget::{Budget, Check, Per, Verdict};
pub use change::{Change, Total};
pub use comparison::{Comparison, Wholes};
pub use faults::Fault;
pub use pairs::{MessageChange, Pair};
pub use plans::{OptionPair, PlanComparison};
