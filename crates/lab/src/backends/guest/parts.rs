//! Finds what a guest is made from.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use crate::needs::{self, Lack};
use crate::programs;

pub const QEMU: &str = "qemu-system-x86_64";
const PACKAGES: &str = "qemu-system-x86 busybox-static iproute2 wireguard-tools";
const UNPACK_KERNEL: &str = "kernel=$(apt-cache depends linux-image-amd64 | \
    awk '/Depends:/ {print $2; exit}') && apt download \"$kernel\" && \
    mkdir -p ~/.local/share/wiretoll && dpkg -x \"$kernel\"_*.deb ~/.local/share/wiretoll/kernel";
/// Without these the guest cannot reach the host's files, take orders or make a link.
pub const BASIC_MODULES: [&str; 6] =
    ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "veth", "af_packet"];

pub struct Parts {
    pub kernel: Kernel,
    pub busybox: PathBuf,
    modules: Vec<Module>,
    /// The names of the modules that the kernel has built in.
    built_in: Vec<String>,
}

/// An unpacked Debian kernel.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Kernel {
    pub image: PathBuf,
    module_folder: PathBuf,
}

struct Module {
    name: String,
    file: PathBuf,
}

impl Parts {
    pub fn find() -> Result<&'static Self, Lack> {
        // Each of a study's cases asks, and a kernel has thousands of modules.
        static FOUND: OnceLock<Result<Parts, Lack>> = OnceLock::new();
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(Lack::without_remedy("it needs a Linux host on x86_64"));
        }
        let parts = FOUND.get_or_init(|| Self::search().map_err(lack));
        let parts = parts.as_ref().map_err(Lack::clone)?;
        parts.check_modules(&BASIC_MODULES)?;
        Ok(parts)
    }

    pub fn check_modules(&self, names: &[&str]) -> Result<(), Lack> {
        for name in names {
            let is_built_in = self.built_in.iter().any(|known| known == name);
            if !is_built_in && self.module_file(name).is_none() {
                let folder = self.kernel.module_folder.display();
                return Err(lack(format!(
                    "{folder} has no uncompressed module {name}, as Debian 12's kernel has"
                )));
            }
        }
        Ok(())
    }

    pub fn module_file(&self, name: &str) -> Option<&Path> {
        Some(&self.modules.iter().find(|module| module.name == name)?.file)
    }

    pub fn release(&self) -> String {
        self.kernel.module_folder.file_name().unwrap_or_default().display().to_string()
    }

    fn search() -> Result<Self> {
        programs::find(QEMU)?;
        let busybox = programs::find("busybox")?;
        ensure!(is_static(&fs::read(&busybox)?), "{} is not a static build", busybox.display());
        let roots = [
            std::env::var_os("WIRETOLL_KERNEL").map(PathBuf::from),
            dirs::home_dir().map(|home| home.join(".local/share/wiretoll/kernel")),
            Some("/opt/wiretoll/kernel".into()),
        ];
        let kernel = roots.iter().flatten().find_map(|root| latest_kernel(root));
        let kernel = kernel.context("no unpacked Debian kernel was found")?;
        fs::File::open(&kernel.image)
            .with_context(|| format!("{} is unreadable", kernel.image.display()))?;
        let mut modules = Vec::new();
        list_modules(&kernel.module_folder, &mut modules);
        let built_in = built_in_modules(&kernel.module_folder);
        Ok(Self { kernel, busybox, modules, built_in })
    }
}

/// The kernel takes a hyphen in a module's name for an underscore.
pub fn module_name(written: &str) -> String {
    written.replace('-', "_")
}

fn lack(why: impl ToString) -> Lack {
    let remedy = format!("{} && {UNPACK_KERNEL}", needs::install(PACKAGES));
    Lack { why: why.to_string(), remedy: Some(remedy) }
}

fn entries(folder: &Path) -> impl Iterator<Item = fs::DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

fn latest_kernel(root: &Path) -> Option<Kernel> {
    let mut kernels = Vec::new();
    for folder in ["lib/modules", "usr/lib/modules"] {
        for release in entries(&root.join(folder)) {
            let image = root.join(format!("boot/vmlinuz-{}", release.file_name().display()));
            if image.is_file() {
                kernels.push(Kernel { image, module_folder: release.path() });
            }
        }
    }
    kernels.into_iter().max()
}

/// The initramfs has no libraries, and a program that needs some names their loader near its start.
fn is_static(program: &[u8]) -> bool {
    const FIRST_PAGE: usize = 4096;
    let start = String::from_utf8_lossy(program.get(..FIRST_PAGE).unwrap_or(program));
    !start.contains("/ld-linux") && !start.contains("/ld-musl")
}

fn built_in_modules(folder: &Path) -> Vec<String> {
    let list = fs::read_to_string(folder.join("modules.builtin")).unwrap_or_default();
    let names = list.lines().filter_map(|line| Path::new(line).file_stem());
    names.map(|name| module_name(&name.to_string_lossy())).collect()
}

fn list_modules(folder: &Path, modules: &mut Vec<Module>) {
    for entry in entries(folder) {
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".ko") {
            modules.push(Module { name: module_name(name), file: entry.path() });
        } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            list_modules(&entry.path(), modules);
        }
    }
}
