//! Reads a plan: a study whose cases are options, and whose workload is a product's life.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use toml_edit::Document;
use wiretoll_files::read_text;
use wiretoll_units::did_you_mean;

use super::choice::MAX_TIME_S;
use super::file::{Case, PLAN_KEYS, Reader, Setting, StudyFile, find};
use super::mistake::{Mistake, Origin, StudyError};
use super::product::TypedProduct;
use super::study::{BUILT_IN, unused_keys};
use super::variants::{choice, multiply};
use crate::plan::{Alternative, MONTH_S, Plan, Source};
use crate::spec::Need;
use crate::stored::Product;
use crate::study::files_of;

/// Each built-in plan's name and text.
pub const BUILT_IN_PLANS: &[(&str, &str)] = &[
    ("tracker", include_str!("../../plans/tracker.toml")),
    ("wifi-sensor", include_str!("../../plans/wifi-sensor.toml")),
    ("nb-iot-meter", include_str!("../../plans/nb-iot-meter.toml")),
];
/// The cases of a plan that has none of its own.
pub const BUILT_IN_OPTIONS: &str = include_str!("../../plans/options.toml");

const MOST_OPTIONS: usize = 500;
/// As in any study.
const MOST_REQUESTS: f64 = 100_000.0;

/// A study's keys that a plan cannot have, and why.
pub(super) const REFUSED: [(&[&str], &str); 3] = [
    (
        &["workload", "size", "requests", "interval"],
        "a plan's [[traffic]] tables say what is sent, with up, down and every",
    ),
    (
        &["connections", "servers", "har", "url", "ca", "client", "command", "via", "phone"],
        "in a plan the built-in client calls one simulated server directly",
    ),
    (
        &["datagram", "send_rate", "duration", "meter", "rest", "listen", "timeout", "baseline"],
        "it has no meaning in a plan",
    ),
];

impl Plan {
    /// Reads a plan's file or a built-in plan, and applies each `KEY=VALUE` of `flags`.
    pub fn load(name: &str, flags: &[String]) -> Result<Self, StudyError> {
        let source = |text| Source { text, file: name.into(), flags: flags.into() };
        let built_in = BUILT_IN_PLANS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        if let Some((_, text)) = built_in
            && !Path::new(name).is_file()
        {
            return Self::read(source(text.to_string()));
        }
        let text = read_text(Path::new(name)).map_err(|error| {
            let names: Vec<_> = BUILT_IN_PLANS.iter().map(|(name, _)| *name).collect();
            let message = if BUILT_IN.iter().any(|(study, _)| *study == name) {
                format!("it is a study and no plan; run `wiretoll run {name}`")
            } else {
                let remedy = did_you_mean(name, &names);
                format!(
                    "it is no built-in plan, and as a file it cannot be read ({error}); {remedy}"
                )
            };
            Origin::WholeFile.mistake(message).in_file(name)
        })?;
        let mut plan = Self::read(source(text))?;
        plan.files.insert(name.into());
        Ok(plan)
    }

    /// `file` names the text in messages, and its relative paths start from that file's folder.
    pub fn parse(text: &str, file: &str, flags: &[String]) -> Result<Self, StudyError> {
        Self::read(Source { text: text.into(), file: file.into(), flags: flags.into() })
    }

    /// One of its options under further flags. `None` if it cannot have them.
    pub fn changed(&self, option: &Alternative, flags: &[String]) -> Option<Alternative> {
        let mut source = self.source.clone();
        source.flags.extend_from_slice(flags);
        // A flag takes the place of a list, and so of its value in the option's name.
        let is_same = |changed: &Alternative| {
            changed.case == option.case
                && changed.listed.iter().all(|value| option.listed.contains(value))
        };
        Self::read(source).ok()?.options.into_iter().find(is_same)
    }

    fn read(source: Source) -> Result<Self, StudyError> {
        settle(&source).map_err(|mistake| source.locate(mistake))
    }
}

impl Source {
    /// The built-in options stand after the user's last line.
    fn locate(&self, mut mistake: Mistake) -> StudyError {
        if matches!(mistake.origin, Origin::Line(line) if line > self.text.lines().count() + 1) {
            mistake.origin = Origin::WholeFile;
        }
        mistake.in_file(&self.file)
    }
}

fn settle(source: &Source) -> Result<Plan, Mistake> {
    let reader = Reader { text: &source.text };
    let document = Document::parse(reader.text).map_err(|error| reader.syntax_mistake(&error))?;
    let has_own_options = find(document.as_table(), "case").is_some();
    let mut text = source.text.clone();
    if !has_own_options {
        text = format!("{}\n\n{BUILT_IN_OPTIONS}", text.trim_end());
    }
    let mut typed = StudyFile::parse(&text, PLAN_KEYS)?;
    let mut typed_product = TypedProduct::read(&reader, document.as_table())?;
    for flag in &source.flags {
        if !typed_product.set(flag, &mut typed.document)? {
            typed.set(flag)?;
        }
    }
    let product = typed_product.settle()?;

    let file = Path::new(&source.file);
    let folder = file.parent().unwrap_or(Path::new(""));
    let mut maker = Maker { product: &product, folder, has_own_options, doubts: Vec::new() };
    let options = maker.options(&typed.cases).map_err(|mistake| typed.with_doubt(mistake))?;
    check_voltages(&product, &typed_product, &options)?;

    let variants: Vec<_> = options.iter().map(|option| option.variant.clone()).collect();
    let mut doubts = [typed.doubts.clone(), maker.doubts].concat();
    doubts.extend(unused_keys(&typed.cases, &variants));
    if !has_own_options {
        doubts.extend(overridden_keys(&reader, document.as_table()));
    }
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let name = typed.name.clone().unwrap_or(stem.into());
    Ok(Plan {
        description: typed.description.clone(),
        text: typed.text(&name),
        name,
        product,
        options,
        files: files_of(&variants, folder),
        warnings: doubts.into_iter().map(|doubt| source.locate(doubt).to_string()).collect(),
        source: source.clone(),
    })
}

fn overridden_keys(reader: &Reader, root: &toml_edit::Table) -> Vec<Mistake> {
    let doubt = |key: &str| {
        Some(reader.origin(find(root, key)?.span()).mistake(format!(
            "{key} changes nothing, since each built-in option sets its own; to choose among \
             them, add `wiretoll plans options` to the file and delete the others"
        )))
    };
    ["protocol", "security"].into_iter().filter_map(doubt).collect()
}

fn check_voltages(
    product: &Product,
    typed: &TypedProduct,
    options: &[Alternative],
) -> Result<(), Mistake> {
    let lacks_voltage = options.iter().any(|option| option.profile.voltage().is_none());
    for (index, load) in product.loads.iter().enumerate() {
        if lacks_voltage && load.current_a.is_some() && load.voltage_v.is_none() {
            return Err(typed.origin_of_current(index).mistake(
                "a current needs a voltage, and the profile has none; add voltage = \"3.7 V\" \
                 to this load",
            ));
        }
    }
    Ok(())
}

/// Turns cases into options.
struct Maker<'a> {
    product: &'a Product,
    folder: &'a Path,
    has_own_options: bool,
    doubts: Vec<Mistake>,
}

impl Maker<'_> {
    fn options(&mut self, cases: &[Case]) -> Result<Vec<Alternative>, Mistake> {
        let singles = without_lists(cases)?;
        let mut options = Vec::new();
        let mut left_out: Vec<(&str, Mistake)> = Vec::new();
        let mut seen = HashSet::new();
        for single in &singles {
            let Single { origin, case, .. } = single;
            match self.option(single, &singles) {
                // A list of a key that does not apply to a case gives the same spec again.
                Ok(option) if !seen.insert(format!("{origin} {:?}", option.variant.spec)) => {}
                Ok(option) => options.push(option),
                Err(mistake) if self.has_own_options => return Err(mistake),
                Err(mistake) => left_out.push((&case.name, mistake)),
            }
        }
        if let Some((_, mistake)) = left_out.first()
            && (options.is_empty() || is_in_all_cases(&left_out, cases))
        {
            return Err(mistake.clone());
        }
        for (name, Mistake { origin, message }) in left_out {
            self.doubts.push(origin.mistake(format!("{name} is left out: {message}")));
        }
        Ok(options)
    }

    fn option(&mut self, single: &Single, all: &[Single]) -> Result<Alternative, Mistake> {
        let case = &single.case;
        check_keys(case)?;
        let mut variants = Vec::new();
        multiply(&self.as_study(case), self.folder, &mut variants, &mut self.doubts)?;
        let variant = variants.remove(0);
        let origin = case.settings.get("device").map_or(&Origin::WholeFile, |it| &it.origin);
        let Some(profile) = variant.profile.clone() else {
            return Err(origin.mistake(
                "a plan needs a device, like device = \"nrf9160\"; `wiretoll devices` lists them",
            ));
        };
        if !profile.battery_j().is_some_and(|joules| joules > 0.0) {
            return Err(origin.mistake(format!(
                "{} has no battery; add profile.battery.capacity = \"2000 mAh\" and \
                 profile.battery.voltage = \"3.7 V\"",
                profile.name
            )));
        }
        if profile.idle_w().is_none() {
            let doubt = origin.mistake(format!(
                "{} has no sleep floor, so that its days are too many; set profile.radio.idle",
                profile.name
            ));
            if !self.doubts.contains(&doubt) {
                self.doubts.push(doubt);
            }
        }
        Ok(Alternative {
            name: case.name.clone(),
            case: single.origin.into(),
            listed: single.listed.clone(),
            variant,
            profile,
            settings: own_settings(case, all),
            states_keep_alive: case.settings.contains_key("keep_alive"),
        })
    }

    /// A month of the most frequent traffic, with the defaults that the needs call for.
    fn as_study(&self, case: &Case) -> Case {
        let main = self.product.main_traffic();
        let requests = (MONTH_S / main.every_s).round().clamp(2.0, MOST_REQUESTS);
        let mut settings = case.settings.clone();
        let setting =
            |value: &str| Setting { values: vec![value.into()], origin: Origin::WholeFile };
        let mut set = |key: &str, value: &str| settings.insert(key.into(), setting(value));
        set("lab", "sim");
        set("repeats", "1");
        set("workload", if main.up_bytes.is_some() { "post" } else { "get" });
        set("size", &format!("{} B", main.up_bytes.or(main.down_bytes).unwrap_or(0)));
        set("requests", &requests.to_string());
        set("interval", &format!("{} s", main.every_s.min(MAX_TIME_S)));
        if self.product.require.contains(&Need::Reachable) {
            settings.entry("sleep".into()).or_insert(setting("edrx"));
        }
        if self.product.require.contains(&Need::Mutual) && !self.has_own_options {
            settings.entry("mutual".into()).or_insert(setting("true"));
        }
        Case { name: case.name.clone(), settings }
    }
}

/// Whether one mistake left out an option of every case, as one bad value in a list does.
fn is_in_all_cases(left_out: &[(&str, Mistake)], cases: &[Case]) -> bool {
    left_out.iter().filter(|(_, mistake)| *mistake == left_out[0].1).count() >= cases.len()
}

fn check_keys(case: &Case) -> Result<(), Mistake> {
    for (key, setting) in &case.settings {
        if let Some((_, why)) = REFUSED.iter().find(|(keys, _)| keys.contains(&key.as_str())) {
            return Err(setting.origin.mistake(format!("{key}: {why}; leave it out")));
        }
        let is_simulated = |lab: &String| ["sim", "auto"].contains(&lab.to_lowercase().as_str());
        if key == "lab" && !setting.values.iter().all(is_simulated) {
            let message = "lab: a plan runs in the simulated lab; leave it out";
            return Err(setting.origin.mistake(message));
        }
    }
    Ok(())
}

/// A case with one value for each key.
struct Single<'a> {
    /// The name of the case that it came from.
    origin: &'a str,
    /// Its values of that case's lists, each as `KEY=VALUE`.
    listed: Vec<String>,
    case: Case,
}

/// Each value of a list makes an option of its own, whose name shows that value.
fn without_lists(cases: &[Case]) -> Result<Vec<Single<'_>>, Mistake> {
    let mut singles = Vec::new();
    for case in cases {
        let lengths = case.settings.values().map(|setting| setting.values.len());
        let count = lengths.fold(1, usize::saturating_mul);
        if count.saturating_add(singles.len()) > MOST_OPTIONS {
            return Err(Origin::WholeFile.mistake(format!(
                "its cases and lists make over {MOST_OPTIONS} options; shorten them"
            )));
        }
        for number in 0..count {
            let mut settings = case.settings.clone();
            let mut listed = Vec::new();
            for (key, value) in choice(case, Path::new(""), number).values {
                if case.settings[key].values.len() > 1 {
                    listed.push(format!("{key}={}", value.text));
                }
                let origin = value.origin.clone();
                settings.insert(key.into(), Setting { values: vec![value.text.into()], origin });
            }
            let mut name = case.name.clone();
            if !listed.is_empty() {
                name = format!("{name} ({})", listed.join(", "));
            }
            singles.push(Single { origin: &case.name, listed, case: Case { name, settings } });
        }
    }
    Ok(singles)
}

fn own_settings(case: &Case, all: &[Single]) -> BTreeMap<String, String> {
    let mut own = BTreeMap::new();
    for (key, setting) in &case.settings {
        let has_same = |other: &Single| {
            other.case.settings.get(key).is_some_and(|theirs| theirs.values == setting.values)
        };
        if !all.iter().all(has_same) {
            own.insert(key.clone(), setting.values.concat());
        }
    }
    own
}
