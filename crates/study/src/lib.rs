//! The study file, a trial's parameters and record, and the result folder. Internal to wiretoll:
//! this API may change at any time.

mod commas;
mod error;
mod figures;
mod file;
mod folder;
mod import;
mod inputs;
mod journal;
mod keys;
mod links;
mod page;
mod params;
mod plan;
mod record;
mod recording;
mod resolve;
mod results;
mod tls;
mod tunnel;
mod workload;

pub use error::FolderError;
pub use figures::{Figure, replace_figures};
pub use file::{BUILT_IN, StudyError};
pub use folder::{Folder, file_name};
pub use import::{List, Measurement, imported_study, read_list};
pub use inputs::Digests;
pub use keys::{is_security_key, study_schema};
pub use links::{LINKS, Link};
pub use page::{Lane, WebPage};
pub use params::{
    Accel, Client, Credential, Ike, Keep, LabKind, Mode, Params, Protocol, Resume, Version, Via,
    Workload,
};
pub use plan::{Planned, Study, Variant};
pub use record::{CpuTimes, Environment, Phone, Status, StreamCount, Timing, Trial};
pub use recording::{Compared, Recording, WholeCapture, WholeTrace};
pub use results::{Published, Results};
pub use tunnel::{Algorithm, Proposal, esp_weakness};

/// The version of the study file and of the result folder. A newer one is refused.
pub const FORMAT: u32 = 1;
