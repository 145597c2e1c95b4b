//! The one way in which an output reaches a path.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::content::{Content, Kind};

const OWNER_ONLY: u32 = 0o600;
/// Less what the umask takes away.
const EVERYONE: u32 = 0o666;

#[derive(Debug, thiserror::Error)]
pub enum OutputError {
    #[error(
        "{}: it is one of this command's inputs, and is left as it is; give the output another \
         name",
        .0.display()
    )]
    IsInput(PathBuf),
    #[error(
        "{}: it holds {found}, and is not replaced with {wanted}; give the output another name, \
         or move that file away",
        path.display()
    )]
    OtherKind { path: PathBuf, found: &'static str, wanted: &'static str },
    #[error("{}: it is a folder; give the output a file's name", .0.display())]
    IsFolder(PathBuf),
    #[error("{}: it holds other files; give an empty or new folder with -o", .0.display())]
    NotEmpty(PathBuf),
    #[error("{}: {source}; check the path, its permissions and the free space", path.display())]
    Io { path: PathBuf, source: io::Error },
}

impl OutputError {
    pub fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        let path = path.into();
        |source| Self::Io { path, source }
    }
}

/// The same for a file under all of its names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    fn of(file: &Metadata) -> Self {
        Self { device: file.dev(), inode: file.ino() }
    }
}

/// Writes a command's outputs, and spares its inputs.
#[derive(Clone, Debug, Default)]
pub struct Outputs {
    inputs: Vec<Identity>,
}

/// How the bytes get to a path.
enum Way {
    /// Into a new file that then takes the name, so that a reader never meets half of it. It has
    /// the permissions of the file that it replaces.
    Replace(Option<Permissions>),
    /// Into the link's target, the pipe or the device itself.
    Through,
    /// Into standard output or error, which the shell has opened on this very file.
    Stream(File),
}

impl Outputs {
    /// The path `-` is standard input.
    pub fn sparing<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        let metadata = |input: P| {
            if input.as_ref() == Path::new("-") {
                duplicate(io::stdin().as_fd())?.metadata()
            } else {
                fs::metadata(input)
            }
        };
        Self {
            inputs: inputs.into_iter().flat_map(metadata).map(|file| Identity::of(&file)).collect(),
        }
    }

    pub fn is_input(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|file| self.inputs.contains(&Identity::of(&file)))
    }

    /// Refuses what [`Self::create`] would refuse, so that a command can do so before its work.
    pub fn check(&self, path: &Path, kind: Kind) -> Result<(), OutputError> {
        self.way_to(path, kind)?;
        Ok(())
    }

    pub fn write(&self, path: &Path, kind: Kind, bytes: &[u8]) -> Result<(), OutputError> {
        let mut output = self.create(path, kind)?;
        output.write_all(bytes).map_err(OutputError::at(path))?;
        output.finish().map_err(OutputError::at(path))
    }

    pub fn copy(&self, from: &Path, to: &Path, kind: Kind) -> Result<(), OutputError> {
        let mut original = File::open(from).map_err(OutputError::at(from))?;
        let mut output = self.create(to, kind)?;
        io::copy(&mut original, &mut output).map_err(OutputError::at(to))?;
        output.finish().map_err(OutputError::at(to))
    }

    /// Every output is made here.
    pub fn create(&self, path: &Path, kind: Kind) -> Result<Output, OutputError> {
        let mode = if kind.is_private() { OWNER_ONLY } else { EVERYONE };
        let opened = match self.way_to(path, kind)? {
            Way::Stream(file) => Ok(Output { file, unfinished: None }),
            Way::Through => Output::through(path, mode),
            Way::Replace(_) if kind.is_private() => Output::beside(path, mode, None),
            Way::Replace(earlier) => Output::beside(path, mode, earlier),
        };
        opened.map_err(OutputError::at(path))
    }

    fn way_to(&self, path: &Path, kind: Kind) -> Result<Way, OutputError> {
        let is_link = path.is_symlink();
        let existing = match fs::metadata(path) {
            Ok(existing) => existing,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Ok(if is_link { Way::Through } else { Way::Replace(None) });
            }
            Err(error) => return Err(OutputError::at(path)(error)),
        };
        if existing.is_dir() {
            return Err(OutputError::IsFolder(path.into()));
        }
        if !existing.is_file() {
            return Ok(Way::Through);
        }
        if self.is_input(path) {
            return Err(OutputError::IsInput(path.into()));
        }
        if is_link && let Some(stream) = stream_onto(&existing) {
            return Ok(Way::Stream(stream));
        }
        check_content(path, kind)?;
        if is_link || existing.nlink() > 1 {
            Ok(Way::Through)
        } else {
            Ok(Way::Replace(Some(existing.permissions())))
        }
    }
}

fn check_content(path: &Path, kind: Kind) -> Result<(), OutputError> {
    let mut start = Vec::new();
    let file = File::open(path).map_err(OutputError::at(path))?;
    file.take(Content::START_BYTES).read_to_end(&mut start).map_err(OutputError::at(path))?;
    let content = Content::of(&start);
    let target = path.canonicalize().unwrap_or_default();
    if kind.may_replace(content, &[path, &target]) {
        return Ok(());
    }
    Err(OutputError::OtherKind { path: path.into(), found: content.into(), wanted: kind.into() })
}

fn duplicate(stream: BorrowedFd) -> io::Result<File> {
    Ok(stream.try_clone_to_owned()?.into())
}

/// Opening `/dev/stdout` anew would empty a log that the shell appends to.
fn stream_onto(file: &Metadata) -> Option<File> {
    let streams = [duplicate(io::stdout().as_fd()), duplicate(io::stderr().as_fd())];
    streams.into_iter().flatten().find(|stream| {
        stream.metadata().is_ok_and(|open| Identity::of(&open) == Identity::of(file))
    })
}

/// An output that is being written. Dropped before [`Self::finish`], it leaves a plain file as
/// it was.
pub struct Output {
    file: File,
    unfinished: Option<Unfinished>,
}

/// A hidden file that takes the bytes, and the name that it will get.
struct Unfinished {
    hidden: TempPath,
    target: PathBuf,
}

impl Output {
    fn through(path: &Path, mode: u32) -> io::Result<Self> {
        let file = File::options().write(true).create(true).truncate(true).mode(mode).open(path)?;
        if mode == OWNER_ONLY && file.metadata()?.is_file() {
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(Self { file, unfinished: None })
    }

    fn beside(path: &Path, mode: u32, earlier: Option<Permissions>) -> io::Result<Self> {
        let folder = path.parent().unwrap_or(Path::new(""));
        let create =
            |name: &Path| File::options().write(true).create_new(true).mode(mode).open(name);
        let (file, hidden) =
            tempfile::Builder::new().prefix(".unfinished-").make_in(folder, create)?.into_parts();
        if let Some(earlier) = earlier {
            // Some file systems have no permissions, and are still worth writing to.
            file.set_permissions(earlier).ok();
        }
        Ok(Self { file, unfinished: Some(Unfinished { hidden, target: path.into() }) })
    }

    pub fn finish(self) -> io::Result<()> {
        if let Some(Unfinished { hidden, target }) = self.unfinished {
            hidden.persist(target)?;
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PAGE: &[u8] = b"<!DOCTYPE html>new";

    #[test]
    fn an_input_is_spared_under_each_of_its_names() {
        let folder = tempfile::tempdir().unwrap();
        let [input, hard, soft] =
            ["a.html", "b.html", "c.html"].map(|name| folder.path().join(name));
        fs::write(&input, "<html>old").unwrap();
        fs::hard_link(&input, &hard).unwrap();
        std::os::unix::fs::symlink(&input, &soft).unwrap();
        for name in [&input, &hard, &soft] {
            let refusal = Outputs::sparing([&input]).write(name, Kind::Page, PAGE);
            assert!(matches!(refusal, Err(OutputError::IsInput(_))));
        }
        assert_eq!(fs::read(&input).unwrap(), b"<html>old");
    }

    #[test]
    fn an_unfinished_output_leaves_the_old_one_and_a_finished_one_keeps_its_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.html");
        fs::write(&path, "<html>old").unwrap();
        fs::set_permissions(&path, Permissions::from_mode(0o640)).unwrap();
        Outputs::default().create(&path, Kind::Page).unwrap().write_all(PAGE).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"<html>old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

        Outputs::default().write(&path, Kind::Page, PAGE).unwrap();
        assert_eq!(fs::read(&path).unwrap(), PAGE);
        assert_eq!(fs::metadata(&path).unwrap().mode() & 0o777, 0o640);
    }
}
