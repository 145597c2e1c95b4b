//! Reading files as people save them, and writing an output without harming what is there.
//! Internal to wiretoll: this API may change at any time.

mod content;
mod expansion;
mod new_folder;
mod output;
pub mod parallel;
pub mod progress;
mod shelf;
mod sorter;
mod text;

pub use content::Kind;
pub use expansion::decompressed;
pub use new_folder::NewFolder;
pub use output::{Output, OutputError, Outputs};
pub use shelf::{NO_ROOM, Shelf, Ticket};
pub use sorter::{Sortable, Sorted, Sorter};
pub use text::{decode_text, read_text, stream_text};
