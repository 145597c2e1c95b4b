//! What to change, and what each change saves. `docs/advice.md` gives each rule and its estimate.

mod advise;
mod change;
mod cure;
mod evidence;
mod finding;
mod flights;
mod forecast;
mod likeness;
mod needs;
mod offers;
mod outlook;
mod ranking;
mod recipe;
mod rules;
mod saving;
mod settings;
mod sizes;
mod wording;

pub use advise::Advice;
pub use evidence::Evidence;
pub use finding::{Finding, Who};
pub use forecast::Forecast;
pub(crate) use needs::{lack, objection, protects};
pub use outlook::Outlook;
pub use ranking::{Ranked, Ranking, Wishes};
pub use recipe::Board;
pub use saving::Saving;
pub use settings::Setting;
