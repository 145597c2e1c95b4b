//! `import`.

use std::path::Path;

use wiretoll_engine::{Error, Import, Request};
use wiretoll_files::{NewFolder, Outputs};
use wiretoll_study::Results;

use crate::arguments;
use crate::failure::Outcome;
use crate::output::warn;
use crate::requests;

pub fn run(arguments: &arguments::Import) -> Outcome {
    let output = &arguments.output;
    let set = requests::settings(&arguments.device, &arguments.set, &arguments.trace);
    let device = requests::device(&arguments.device, &set)?;
    let profile = device.as_ref().map(|fitted| fitted.profile.clone());
    let request = Request { device: profile, ..Request::default() };
    NewFolder::check(output)?;
    let mut import =
        Import::read(&arguments.list, &request, &requests::trace_settings(&arguments.trace))?;
    if let (Some(name), Some(fitted)) = (&arguments.device, &device) {
        import.set_device(name, fitted);
    }
    warn(&import.warnings);

    let folder = NewFolder::begin(output)?;
    let mut results = fill(folder.path(), &import)
        .map_err(|error| Error::Input(folder.renamed_in(&error.to_string())))?;
    folder.finish()?;
    results.path = output.clone();
    results.warnings = import.warnings;
    super::report::show(&results, arguments.json)
}

fn fill(folder: &Path, import: &Import) -> Result<Results, Error> {
    import.write(folder)?;
    let results = Results::read(folder).map_err(Error::input)?;
    super::report::save(&results, &Outputs::default())?;
    Ok(results)
}
