//! The study file, a trial's parameters and record, and the result folder. Internal to wiretoll:
//! this API may change at any time.

mod file;
mod folder;
mod import;
mod keys;
mod links;
mod page;
mod params;
mod plan;
mod record;
mod resolve;
mod tls;
mod tunnel;
mod workload;

pub use file::{BUILT_IN, StudyError};
pub use folder::{Folder, FolderError, Published, Results, file_name};
pub use import::{Measurement, imported_study, read_list};
pub use keys::{is_security_key, study_schema};
pub use links::{LINKS, Link};
pub use page::{Lane, WebPage};
pub use params::{
    Accel, Client, Credential, Ike, Keep, LabKind, Mode, Params, Protocol, Resume, Version, Via,
    Workload,
};
pub use plan::{Planned, Study, Variant};
pub use record::{CpuTimes, Environment, Phone, Status, StreamCount, Timing, Trial};
pub use tunnel::{Algorithm, Proposal, esp_weakness};

/// The version of the study file and of the result folder. A newer one is refused.
pub const FORMAT: u32 = 1;
