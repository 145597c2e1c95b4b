//! `calibrate`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wiretoll_device::{BUILT_IN, Profile};
use wiretoll_energy::Base;
use wiretoll_engine::{Error, Request};
use wiretoll_files::{Kind, Outputs};
use wiretoll_report::Page;
use wiretoll_report::calibration::{calibration_page, radio_page};
use wiretoll_study::Settings;

use crate::arguments::Calibrate;
use crate::failure::Outcome;
use crate::output::{print, print_json, warn};
use crate::requests;

pub fn run(arguments: &Calibrate) -> Outcome {
    let power = requests::power(&arguments.meter)
        .ok_or(Error::input("calibrate needs the meter's trace; add --power TRACE"))?;
    let name = arguments.output.file_stem().unwrap_or_default().to_string_lossy();
    let file = arguments.output.to_string_lossy();
    let request = Request {
        power: Some(power.clone()),
        ..requests::capture(&arguments.capture, &arguments.input)?
    };
    let mut inputs: Vec<PathBuf> = request.files().into_iter().map(PathBuf::from).collect();
    inputs.extend(arguments.base.iter().map(PathBuf::from));
    let outputs = Outputs::sparing(inputs);
    outputs.check(&arguments.output, Kind::Profile)?;
    if let Some(typed) = &arguments.base {
        let base = base(typed, &arguments.set)?;
        let fitted = wiretoll_engine::calibrate_radio(&request, &power, &base, &name)?;
        outputs.write(&arguments.output, Kind::Profile, fitted.toml.as_bytes())?;
        show(arguments, json!(fitted), &radio_page(&file, &fitted), &fitted.warnings)
    } else {
        let fitted = wiretoll_engine::calibrate(&request, &power, &name)?;
        outputs.write(&arguments.output, Kind::Profile, fitted.toml.as_bytes())?;
        show(arguments, json!(fitted), &calibration_page(&file, &fitted), &fitted.warnings)
    }
}

fn show(arguments: &Calibrate, mut json: Value, page: &Page, warnings: &[String]) -> Outcome {
    json["schema"] = 1.into();
    if arguments.json {
        print_json(&json)?;
    } else {
        print(&page.to_text())?;
    }
    warn(warnings);
    Ok(())
}

fn base(typed: &str, flags: &[String]) -> Result<Base, Error> {
    let settings = Settings::from_flags(flags).map_err(Error::input)?;
    if let Some(key) = settings.figures().keys().next() {
        return Err(Error::input(format!(
            "--set {key}: the new profile would not hold it; put it in a file, and give that as \
             --base"
        )));
    }
    let text = Profile::find(typed, Path::new("")).map_err(Error::input)?;
    let profile = Profile::parse(&text, typed).map_err(Error::input)?;
    let fitted = settings.fit(&profile).map_err(Error::input)?;
    warn(&fitted.warnings);
    if !fitted.profile.radio.is_detailed() {
        return Err(Error::input(format!(
            "--base {typed}: its radio has only the four general states; leave --base out to fit \
             those"
        )));
    }
    let mut name = typed.to_string();
    // A profile looks for its base from its own folder, which may be another.
    if BUILT_IN.iter().all(|(built_in, _)| *built_in != typed) {
        let path = std::path::absolute(typed).map_err(Error::input)?;
        name = path.to_string_lossy().into();
    }
    Ok(Base { name, text, profile: fitted.profile })
}
