//! A stock Debian kernel under QEMU, for hosts whose own lacks ESP or WireGuard. The guest sees the
//! host's files read-only and runs this same executable as a kernel lab's rig. It has no network card.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Cursor, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use cpio::NewcBuilder;
use tempfile::TempDir;

use wiretoll_study::{Accel, Params};

use crate::CHILD_COMMAND;
use crate::needs::{self, Lack};
use crate::programs::find as program;

const PACKAGES: &str = "qemu-system-x86 busybox-static iproute2 wireguard-tools";
const UNPACK_KERNEL: &str = "kernel=$(apt-cache depends linux-image-amd64 | \
    awk '/Depends:/ {print $2; exit}') && apt download \"$kernel\" && \
    mkdir -p ~/.local/share/wiretoll && dpkg -x \"$kernel\"_*.deb ~/.local/share/wiretoll/kernel";
/// Without these the guest cannot reach the host's files, take orders or make a link.
const BASIC_MODULES: [&str; 6] =
    ["virtio_pci", "virtio_console", "9pnet_virtio", "9p", "veth", "af_packet"];
/// Where the guest finds the one folder that it may write to.
pub const EXCHANGE: &str = "/run";
const QEMU: &str = "qemu-system-x86_64";
/// Those that a kernel has built in are not found, and not needed.
const MODULES: &str = "virtio_pci virtio_console 9pnet_virtio 9p veth af_packet ecb cbc ctr ccm gcm ghash_generic hmac md5 sha512_generic \
    sha3_generic jitterentropy_rng drbg seqiv echainiv authenc des_generic crypto_null chacha_generic poly1305_generic chacha20poly1305 esp4 xfrm_user wireguard \
    ppp_async l2tp_ppp";

const INIT: &str = r#"#!/busybox sh
/busybox mkdir -p /bin /host; /busybox --install -s /bin; export PATH=/bin:/usr/bin TMPDIR=/dev
for module in MODULES; do insmod /$module.ko; done
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 exchange /host/run
mount -t proc proc /host/proc; mount -t devtmpfs dev /host/dev
mkdir /host/dev/pts; mount -t devpts pts /host/dev/pts
mkdir /host/dev/groups; mount -t cgroup2 groups /host/dev/groups; mkdir /host/dev/groups/ends
until [ -e /host/dev/vport*p1 ]; do sleep 0.01; done; port=$(echo /host/dev/vport*p1)
chroot /host "$(cat /host/run/program)" COMMAND rig guest <>$port >&0
poweroff -f
"#;

/// What a guest is made from.
pub struct Parts {
    kernel: PathBuf,
    modules: PathBuf,
    busybox: PathBuf,
    /// The kernel's modules, by name.
    available: Vec<(String, PathBuf)>,
    built_in: Vec<String>,
}

/// The virtual hardware.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Machine {
    aes_ni: bool,
    cores: u32,
    counts_instructions: bool,
    is_accelerated: bool,
}

impl From<&Params> for Machine {
    fn from(params: &Params) -> Self {
        Self {
            aes_ni: params.aes_ni.unwrap_or(true),
            cores: params.cores.unwrap_or(1),
            counts_instructions: params.counts_instructions == Some(true),
            is_accelerated: params.accel == Some(Accel::Kvm),
        }
    }
}

/// The folder that a guest may write to. Its lock tells it from one that a killed run left.
pub struct Exchange {
    folder: TempDir,
    _lock: fs::File,
}

impl Exchange {
    fn new() -> Result<Self> {
        const PREFIX: &str = "wiretoll-guest-";
        for entry in fs::read_dir(std::env::temp_dir())?.flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && fs::File::open(entry.path().join("lock"))
                    .is_ok_and(|lock| lock.try_lock().is_ok())
            {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let lock = tempfile::NamedTempFile::new_in(&folder)?;
        lock.as_file().lock()?;
        Ok(Self { _lock: lock.persist(folder.path().join("lock"))?, folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Parts {
    pub fn find() -> Result<&'static Self, Lack> {
        // Each of a study's cases asks, and a kernel has thousands of modules.
        static FOUND: OnceLock<Result<Parts, Lack>> = OnceLock::new();
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(Lack { why: "it needs a Linux host on x86_64".into(), remedy: None });
        }
        let parts = FOUND.get_or_init(|| Self::search().map_err(lack));
        let parts = parts.as_ref().map_err(Lack::clone)?;
        parts.check_modules(&BASIC_MODULES)?;
        Ok(parts)
    }

    pub fn check_modules(&self, names: &[&str]) -> Result<(), Lack> {
        for name in names {
            let is_file = self.available.iter().any(|(known, _)| known == name);
            if !is_file && !self.built_in.iter().any(|known| known == name) {
                let folder = self.modules.display();
                return Err(lack(format!(
                    "{folder} has no uncompressed module {name}, as Debian 12's kernel has"
                )));
            }
        }
        Ok(())
    }

    fn search() -> Result<Self> {
        program(QEMU)?;
        let busybox = program("busybox")?;
        ensure!(is_static(&fs::read(&busybox)?), "{} is not a static build", busybox.display());
        let roots = [
            std::env::var_os("WIRETOLL_KERNEL").map(PathBuf::from),
            dirs::home_dir().map(|home| home.join(".local/share/wiretoll/kernel")),
            Some("/opt/wiretoll/kernel".into()),
        ];
        let within = |root: PathBuf| {
            let releases = ["lib/modules", "usr/lib/modules"]
                .into_iter()
                .flat_map(|folder| fs::read_dir(root.join(folder)).into_iter().flatten().flatten());
            let kernel = |release: fs::DirEntry| {
                (
                    root.join(format!("boot/vmlinuz-{}", release.file_name().display())),
                    release.path(),
                )
            };
            releases.map(kernel).filter(|(kernel, _)| kernel.is_file()).max()
        };
        let (kernel, modules) = roots
            .into_iter()
            .flatten()
            .find_map(within)
            .context("no unpacked Debian kernel was found")?;
        fs::File::open(&kernel).with_context(|| format!("{} is unreadable", kernel.display()))?;
        let mut available = Vec::new();
        list_modules(&modules, &mut available);
        let built_in = built_in_modules(&modules);
        Ok(Self { kernel, modules, busybox, available, built_in })
    }

    pub fn release(&self) -> String {
        self.modules.file_name().unwrap_or_default().display().to_string()
    }

    /// The command that boots a guest, and the folder that is shared with it.
    pub fn command(&self, wiretoll: &Path, machine: Machine) -> Result<(Command, Exchange)> {
        let (exchange, aes_ni) = (Exchange::new()?, machine.aes_ni);
        fs::write(exchange.path().join("program"), wiretoll.as_os_str().as_bytes())?;
        let image = self.image(aes_ni, exchange.path())?;
        let share = |tag: &str, path: &Path, more: &str| {
            format!(
                "local,mount_tag={tag},security_model=none,multidevs=remap,path={}{more}",
                path.display().to_string().replace(',', ",,")
            )
        };
        let mut command = Command::new(program(QEMU)?);
        command.args(["-accel", if machine.is_accelerated { "kvm" } else { "tcg" }]);
        if machine.counts_instructions {
            // The guest's clock then takes a nanosecond for each instruction, and skips its sleeps.
            command.args(["-icount", "shift=0,sleep=off"]);
        }
        command.args([
            "-smp",
            &machine.cores.to_string(),
            "-m",
            "768",
            "-nodefaults",
            "-no-user-config",
            "-display",
            "none",
            "-no-reboot",
        ]);
        command
            .args(["-cpu", if aes_ni { "max" } else { "max,-aes,-pclmulqdq" }])
            .arg("-kernel")
            .arg(&self.kernel)
            .arg("-initrd")
            .arg(image);
        command
            .args([
                "-append",
                "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests tsc=reliable",
                "-serial",
            ])
            .arg(format!("file:{}", exchange.path().join("console").display()));
        command.args([
            "-virtfs",
            &share("host", Path::new("/"), ",readonly=on"),
            "-virtfs",
            &share("exchange", exchange.path(), ""),
        ]);
        command
            .args([
                "-chardev",
                "stdio,id=rig,signal=off",
                "-device",
                "virtio-serial",
                "-device",
                "virtserialport,chardev=rig",
            ])
            .stderr(Stdio::null());
        crate::linux::end_with_parent(&mut command);
        Ok((command, exchange))
    }

    /// The cached initramfs. Without a cache it is built in `spare`.
    fn image(&self, aes_ni: bool, spare: &Path) -> Result<PathBuf> {
        let mut inputs = DefaultHasher::new();
        let stamps = [&self.kernel, &self.busybox]
            .map(|path| fs::metadata(path).and_then(|file| file.modified()).ok());
        (&self.kernel, stamps, aes_ni, MODULES, INIT).hash(&mut inputs);
        let cache = dirs::cache_dir().map(|cache| cache.join("wiretoll/guests"));
        let cache = cache.filter(|cache| {
            fs::create_dir_all(cache).is_ok() && tempfile::tempfile_in(cache).is_ok()
        });
        let folder = cache.as_deref().unwrap_or(spare);
        let path = folder.join(format!("initramfs-{:016x}", inputs.finish()));
        if !path.is_file() {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&self.initramfs(aes_ni)?)?;
            file.persist(&path)?;
        }
        Ok(path)
    }

    fn initramfs(&self, aes_ni: bool) -> Result<Vec<u8>> {
        let mut modules = Vec::new();
        let accelerated = if aes_ni { "aesni_intel ghash_clmulni_intel" } else { "" };
        accelerated
            .split_whitespace()
            .chain(MODULES.split_whitespace())
            .try_for_each(|name| load_order(name, &self.available, &mut modules))?;
        let names: Vec<_> = modules.iter().map(|(name, _)| name.as_str()).collect();
        let script = INIT.replace("MODULES", &names.join(" ")).replace("COMMAND", CHILD_COMMAND);
        let own =
            [("init".into(), script.into_bytes()), ("busybox".into(), fs::read(&self.busybox)?)];
        let files =
            own.into_iter().chain(modules.into_iter().map(|(name, code)| (name + ".ko", code)));
        let entries = files.map(|(name, content): (String, Vec<u8>)| {
            (NewcBuilder::new(&name).mode(0o100_755), Cursor::new(content))
        });
        Ok(cpio::write_cpio(entries, Vec::new())?)
    }
}

fn lack(why: impl ToString) -> Lack {
    let remedy = format!("{} && {UNPACK_KERNEL}", needs::install(PACKAGES));
    Lack { why: why.to_string(), remedy: Some(remedy) }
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
    names.map(|name| name.to_string_lossy().replace('-', "_")).collect()
}

fn list_modules(folder: &Path, out: &mut Vec<(String, PathBuf)>) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.file_name().to_string_lossy().strip_suffix(".ko") {
            Some(name) => out.push((name.replace('-', "_"), entry.path())),
            None if entry.file_type().is_ok_and(|kind| kind.is_dir()) => {
                list_modules(&entry.path(), out)
            }
            None => {}
        }
    }
}

/// Adds a module after those that it depends on. An unpacked kernel has no `modules.dep`, but each module names them.
fn load_order(
    name: &str,
    available: &[(String, PathBuf)],
    out: &mut Vec<(String, Vec<u8>)>,
) -> Result<()> {
    let name = name.replace('-', "_");
    let Some((_, path)) = available
        .iter()
        .find(|module| module.0 == name)
        .filter(|_| out.iter().all(|loaded| loaded.0 != name))
    else {
        return Ok(());
    };
    let code = fs::read(path)?;
    let needs = code
        .split(|byte| *byte == 0)
        .find_map(|field| field.strip_prefix(b"depends="))
        .unwrap_or_default();
    String::from_utf8_lossy(needs)
        .split(',')
        .try_for_each(|need| load_order(need, available, out))?;
    out.push((name, code));
    Ok(())
}
