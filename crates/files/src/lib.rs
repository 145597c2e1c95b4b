//! Writing an output without harming what is there. Internal to wiretoll: this API may change at
//! any time.

mod content;
mod new_folder;
mod output;

pub use content::Kind;
pub use new_folder::NewFolder;
pub use output::{Output, OutputError, Outputs};
