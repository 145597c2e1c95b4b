//! The guest's first file system: busybox, the kernel's modules, and a script that starts the rig.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use cpio::NewcBuilder;

use super::parts::{BASIC_MODULES, Parts, module_name};
use crate::peer::CHILD_COMMAND;

/// Those that a kernel has built in are not found, and not needed.
const TUNNEL_MODULES: &str = "ecb cbc ctr ccm gcm ghash_generic hmac md5 sha512_generic \
    sha3_generic jitterentropy_rng drbg seqiv echainiv authenc des_generic crypto_null \
    chacha_generic poly1305_generic chacha20poly1305 esp4 xfrm_user wireguard ppp_async l2tp_ppp";
const AES_NI_MODULES: [&str; 2] = ["aesni_intel", "ghash_clmulni_intel"];
const EXECUTABLE_FILE: u32 = 0o100_755;

const INIT: &str = r#"#!/busybox sh
/busybox mkdir -p /bin /host; /busybox --install -s /bin; export PATH=/bin:/usr/bin TMPDIR=/dev
for module in MODULES; do insmod /$module.ko; done
mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000 exchange /host/run
mount -t proc proc /host/proc; mount -t devtmpfs dev /host/dev
mkdir /host/dev/pts; mount -t devpts pts /host/dev/pts
mkdir /host/dev/groups; mount -t cgroup2 groups /host/dev/groups; mkdir /host/dev/groups/ends
until [ -e /host/dev/vport*p1 ]; do sleep 0.01; done; port=$(echo /host/dev/vport*p1)
chroot /host "$(cat /host/run/program)" COMMAND rig kernel <>$port >&0
poweroff -f
"#;

struct Module {
    name: String,
    code: Vec<u8>,
}

/// The cached image. Without a cache it is built in `spare`.
pub fn image(parts: &Parts, aes_ni: bool, spare: &Path) -> Result<PathBuf> {
    let modules = wanted_modules(aes_ni);
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    let mut inputs = DefaultHasher::new();
    parts.kernel.image.hash(&mut inputs);
    modified(&parts.kernel.image).hash(&mut inputs);
    modified(&parts.busybox).hash(&mut inputs);
    modules.hash(&mut inputs);
    INIT.hash(&mut inputs);

    let folder = writable_cache().unwrap_or_else(|| spare.into());
    let path = folder.join(format!("initramfs-{:016x}", inputs.finish()));
    if !path.is_file() {
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&build(parts, &modules)?)?;
        file.persist(&path)?;
    }
    Ok(path)
}

fn wanted_modules(aes_ni: bool) -> Vec<&'static str> {
    let mut names = Vec::new();
    if aes_ni {
        names.extend(AES_NI_MODULES);
    }
    names.extend(BASIC_MODULES);
    names.extend(TUNNEL_MODULES.split_whitespace());
    names
}

fn writable_cache() -> Option<PathBuf> {
    let folder = dirs::cache_dir()?.join("wiretoll/guests");
    fs::create_dir_all(&folder).ok()?;
    tempfile::tempfile_in(&folder).ok()?;
    Some(folder)
}

fn build(parts: &Parts, wanted: &[&str]) -> Result<Vec<u8>> {
    let mut modules = Vec::new();
    for name in wanted {
        add_module(parts, name, &mut modules)?;
    }
    let names: Vec<_> = modules.iter().map(|module| module.name.as_str()).collect();
    let script = INIT.replace("MODULES", &names.join(" ")).replace("COMMAND", CHILD_COMMAND);

    let file = |name: &str, content: Vec<u8>| {
        (NewcBuilder::new(name).mode(EXECUTABLE_FILE), Cursor::new(content))
    };
    let mut files =
        vec![file("init", script.into_bytes()), file("busybox", fs::read(&parts.busybox)?)];
    for Module { name, code } in modules {
        files.push(file(&format!("{name}.ko"), code));
    }
    Ok(cpio::write_cpio(files.into_iter(), Vec::new())?)
}

/// Adds a module after those that it depends on. An unpacked kernel has no `modules.dep`, but each
/// module names them.
fn add_module(parts: &Parts, name: &str, modules: &mut Vec<Module>) -> Result<()> {
    let name = module_name(name);
    if modules.iter().any(|added| added.name == name) {
        return Ok(());
    }
    let Some(file) = parts.module_file(&name) else {
        return Ok(());
    };
    let code = fs::read(file)?;
    let mut fields = code.split(|byte| *byte == 0);
    let needs = fields.find_map(|field| field.strip_prefix(b"depends=")).unwrap_or_default();
    for need in String::from_utf8_lossy(needs).split(',') {
        add_module(parts, need, modules)?;
    }
    modules.push(Module { name, code });
    Ok(())
}
