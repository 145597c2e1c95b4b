//! The programs and plug-ins that each optional part uses, and the Debian packages that hold them.
//! `doctor` and a study's cases ask the same questions here.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use wiretoll_study::{Client, PageLoad, Protection, Spec, Work};

use crate::meter::Meter;
use crate::tunnel::{is_l2tp, negotiates};
use crate::{governor, linux, programs};

/// Why a part cannot run here.
#[derive(Clone, Debug)]
pub struct Lack {
    pub why: String,
    /// The command that adds it, where one can.
    pub remedy: Option<String>,
}

impl Lack {
    pub fn without_remedy(why: impl ToString) -> Self {
        Self { why: why.to_string(), remedy: None }
    }

    /// With a remedy that works only there.
    pub fn on_linux(why: String, remedy: String) -> Self {
        Self { why, remedy: if cfg!(target_os = "linux") { Some(remedy) } else { None } }
    }

    fn of_package(why: anyhow::Error, package: &str) -> Self {
        Self { why: why.to_string(), remedy: Some(install(package)) }
    }
}

impl From<Lack> for String {
    fn from(lack: Lack) -> Self {
        match lack.remedy {
            Some(remedy) => format!("{}; add it with: {remedy}", lack.why),
            None => lack.why,
        }
    }
}

/// Those of charon's plug-ins that the lab cannot do without, each with its package.
const CHARON_PLUG_INS: [(&str, &str); 7] = [
    ("random", "strongswan-charon"),
    ("nonce", "strongswan-charon"),
    ("hmac", "strongswan-charon"),
    ("kernel-netlink", "strongswan-charon"),
    ("socket-default", "strongswan-charon"),
    ("openssl", "libstrongswan-standard-plugins"),
    ("vici", "strongswan-swanctl"),
];

/// Everything that is missing, so that one command adds it all.
#[derive(Default)]
struct Missing {
    names: Vec<String>,
    packages: Vec<&'static str>,
}

impl Missing {
    fn add(&mut self, name: String, package: &'static str) {
        self.names.push(name);
        self.add_package(package);
    }

    fn add_package(&mut self, package: &'static str) {
        if !self.packages.contains(&package) {
            self.packages.push(package);
        }
    }

    fn look_for(&mut self, program: &str, package: &'static str) {
        if programs::find(program).is_err() {
            self.add(program.into(), package);
        }
    }

    fn look_for_charon(&mut self) {
        let Ok(charon) = programs::find("charon") else {
            self.names.push("charon".into());
            for (_, package) in CHARON_PLUG_INS {
                self.add_package(package);
            }
            return;
        };
        // A charon without the folder may have its plug-ins built in.
        let Some(folder) = plug_in_folder(&charon) else { return };
        for (name, package) in CHARON_PLUG_INS {
            if !folder.join(format!("libstrongswan-{name}.so")).is_file() {
                self.add(format!("strongSwan's {name} plug-in"), package);
            }
        }
    }

    fn check(self) -> Result<(), Lack> {
        if self.names.is_empty() {
            return Ok(());
        }
        let verb = if self.names.len() == 1 { "is" } else { "are" };
        Err(Lack {
            why: format!("{} {verb} not installed", self.names.join(", ")),
            remedy: Some(install(&self.packages.join(" "))),
        })
    }
}

pub fn install(packages: &str) -> String {
    format!("sudo apt install --no-install-recommends {packages}")
}

fn plug_in_folder(charon: &Path) -> Option<PathBuf> {
    // It lies in PREFIX/lib/ipsec or PREFIX/libexec/ipsec.
    let charon = charon.canonicalize().ok()?;
    let prefix = charon.ancestors().nth(3)?;
    let places = [charon.with_file_name("plugins"), prefix.join("lib/ipsec/plugins")];
    places.into_iter().find(|folder| folder.is_dir())
}

/// The programs that make a trial's tunnel, if it has one.
pub fn tunnel(spec: &Spec) -> Result<(), Lack> {
    let mut missing = Missing::default();
    if spec.protection.is_tunnel() {
        missing.look_for("ip", "iproute2");
    }
    if spec.protection == Protection::Wireguard {
        missing.look_for("wg", "wireguard-tools");
    }
    if negotiates(&spec.protection) {
        missing.look_for_charon();
    }
    if is_l2tp(&spec.protection) {
        missing.look_for("xl2tpd", "xl2tpd");
        missing.look_for("pppd", "ppp");
    }
    missing.check()
}

/// The program that is a trial's client, if that is to run on this machine.
pub fn client(spec: &Spec) -> Result<(), Lack> {
    if spec.work.has_foreign_client() && spec.work.looks_up_names() {
        let why = "only the built-in client asks the lab's name server; set dns = false";
        return Err(Lack::without_remedy(why));
    }
    let is_chromium = matches!(spec.work, Work::Page(PageLoad { client: Client::Chromium, .. }));
    if is_chromium && spec.place.remote.is_none() {
        chromium()?;
    }
    Ok(())
}

/// The cores and the frequency that a trial asks of this machine.
pub fn cpu(spec: &Spec) -> Result<(), String> {
    let usable = linux::usable_cores();
    if spec.place.cores.is_some_and(|cores| cores as usize > usable) {
        return Err(format!(
            "this machine lets wiretoll choose among {usable} cores; use fewer, or --set lab=guest"
        ));
    }
    if let Some(wanted) = &spec.place.governor
        && let Err(why) = governor::plan(Path::new(governor::POLICIES), wanted)
    {
        return Err(format!("{why}; leave governor out, or run it on a device that has it"));
    }
    Ok(())
}

/// A trial's meter, on this machine.
pub fn meter(spec: &Spec) -> Result<(), String> {
    if let Some(meter) = &spec.meter {
        Meter::find(&meter.name)?;
    }
    Ok(())
}

pub fn chromium() -> Result<PathBuf, Lack> {
    // Each of a study's cases asks, and Chromium is slow to start.
    static FOUND: OnceLock<Result<PathBuf, Lack>> = OnceLock::new();
    FOUND
        .get_or_init(|| working_chromium().map_err(|why| Lack::of_package(why, "chromium")))
        .clone()
}

pub fn installed(program: &str, package: &str) -> Result<PathBuf, Lack> {
    programs::find(program).map_err(|why| Lack::of_package(why, package))
}

/// Chromium may be there and yet lack a library, or be a stub that asks for a snap.
fn working_chromium() -> anyhow::Result<PathBuf> {
    let path = programs::chromium()?;
    programs::run(&path.to_string_lossy(), &["--version"], "")?;
    Ok(path)
}

/// The right to capture on the real network, which `refusal` denied.
pub fn right_to_capture(refusal: impl std::fmt::Display) -> Lack {
    let mut remedy = String::from("sudo setcap cap_net_raw+ep \"$(command -v wiretoll)\"");
    if programs::find("setcap").is_err() {
        remedy = format!("{} && {remedy}", install("libcap2-bin"));
    }
    let why = format!("packets cannot be captured ({refusal}), which needs root or CAP_NET_RAW");
    Lack::on_linux(why, remedy)
}
