//! What to change, and what each change saves. `docs/advice.md` gives each rule and its estimate.

mod advise;
mod change;
mod evidence;
mod finding;
mod flights;
mod forecast;
mod needs;
mod outlook;
mod ranking;
mod recipe;
mod rules;
mod saving;
mod sizes;
mod wording;

pub use advise::Advice;
pub use evidence::Evidence;
pub use finding::{Finding, Who};
pub use forecast::Forecast;
pub(crate) use needs::{lack, objection, protects};
pub use outlook::Outlook;
pub use ranking::{Ranked, Ranking, Wishes};
pub use saving::Saving;
