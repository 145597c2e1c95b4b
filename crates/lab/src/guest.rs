//! A stock Debian kernel under QEMU, for hosts whose own lacks ESP or WireGuard. The guest sees the
//! host's files read-only and runs this same executable as a kernel lab's rig. It has no network card.

use std::fs;
use std::io::Cursor;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cpio::NewcBuilder;
use tempfile::TempDir;

use crate::tunnel::PATH;

pub const INSTALL: &str = "sudo apt install qemu-system-x86 busybox-static iproute2 wireguard-tools && apt download $(apt-cache depends linux-image-amd64 | awk '/Depends:/ {print $2; exit}') && mkdir -p ~/.local/share/wiretoll && dpkg -x linux-image-*.deb ~/.local/share/wiretoll/kernel";
/// Where the guest finds the one folder that it may write to.
pub const EXCHANGE: &str = "/run";
const QEMU: &str = "qemu-system-x86_64";
/// Those that a kernel has built in are not found, and not needed.
const MODULES: &str = "virtio_pci virtio_console 9pnet_virtio 9p veth af_packet ecb cbc ctr ccm gcm ghash_generic hmac md5 sha512_generic \
    jitterentropy_rng drbg seqiv echainiv authenc des_generic crypto_null chacha_generic poly1305_generic chacha20poly1305 esp4 xfrm_user wireguard";

/// What a guest is made from.
pub struct Parts {
    kernel: PathBuf,
    modules: PathBuf,
    busybox: PathBuf,
}

fn program(name: &str) -> Result<PathBuf> {
    std::env::split_paths(PATH)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .with_context(|| format!("{name} is not installed"))
}

impl Parts {
    pub fn find() -> Result<Self> {
        ensure!(
            cfg!(all(target_os = "linux", target_arch = "x86_64")),
            "it needs a Linux host on x86_64"
        );
        [QEMU, "ip", "wg"].into_iter().try_for_each(|name| program(name).map(drop))?;
        let busybox = program("busybox")?;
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
        Ok(Self { kernel, modules, busybox })
    }

    pub fn release(&self) -> String {
        self.modules.file_name().unwrap_or_default().display().to_string()
    }

    /// The command that boots a guest, and the folder that is shared with it. `arguments` are wiretoll's in there.
    pub fn command(
        &self,
        wiretoll: &Path,
        arguments: &str,
        aes_ni: bool,
    ) -> Result<(Command, TempDir)> {
        let exchange = tempfile::Builder::new().prefix("wiretoll-guest-").tempdir()?;
        let image = exchange.path().join("initramfs");
        fs::write(&image, self.initramfs(wiretoll, arguments, aes_ni)?)?;
        let share = |tag: &str, path: &Path, more: &str| {
            format!(
                "local,mount_tag={tag},security_model=none,multidevs=remap,path={}{more}",
                path.display().to_string().replace(',', ",,")
            )
        };
        let mut command = Command::new(program(QEMU)?);
        // With `-icount` the guest's clock counts instructions, one to the nanosecond, and skips its sleeps.
        command.args([
            "-accel",
            "tcg",
            "-icount",
            "shift=0,sleep=off",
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

    fn initramfs(&self, wiretoll: &Path, arguments: &str, aes_ni: bool) -> Result<Vec<u8>> {
        let (mut available, mut modules) = (Vec::new(), Vec::new());
        list_modules(&self.modules, &mut available);
        ensure!(
            !available.is_empty(),
            "{} has no uncompressed modules; unpack Debian 12's kernel",
            self.modules.display()
        );
        let accelerated = if aes_ni { "aesni_intel ghash_clmulni_intel" } else { "" };
        accelerated
            .split_whitespace()
            .chain(MODULES.split_whitespace())
            .try_for_each(|name| load_order(name, &available, &mut modules))?;
        let names: Vec<_> = modules.iter().map(|(name, _)| name.as_str()).collect();
        let script = format!(
            "#!/busybox sh\n\
             /busybox mkdir -p /bin /host; /busybox --install -s /bin; export PATH=/bin\n\
             for module in {}; do insmod /$module.ko; done\n\
             mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host\n\
             mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 exchange /host{EXCHANGE}\n\
             mount -t proc proc /host/proc; mount -t devtmpfs dev /host/dev\n\
             until [ -e /host/dev/vport*p1 ]; do sleep 0.01; done; port=$(echo /host/dev/vport*p1)\n\
             chroot /host \"$(cat /program)\" {arguments} <>$port >&0\n\
             poweroff -f\n",
            names.join(" ")
        );
        let own = [
            ("init".into(), script.into_bytes()),
            ("busybox".into(), fs::read(&self.busybox)?),
            ("program".into(), wiretoll.as_os_str().as_bytes().into()),
        ];
        let files =
            own.into_iter().chain(modules.into_iter().map(|(name, code)| (name + ".ko", code)));
        let entries = files.map(|(name, content): (String, Vec<u8>)| {
            (NewcBuilder::new(&name).mode(0o100_755), Cursor::new(content))
        });
        Ok(cpio::write_cpio(entries, Vec::new())?)
    }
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
