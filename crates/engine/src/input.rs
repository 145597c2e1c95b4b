//! A request's files and keys, ready to be read once or several times.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use wiretoll_files::progress::Counted;
use wiretoll_phases::Keys;

use crate::error::Error;
use crate::keys::read_keys;
use crate::request::Request;

pub(crate) struct Input<'a> {
    pub request: &'a Request,
    pub files: Vec<Source<'a>>,
    pub keys: Keys,
    /// About the keys.
    pub warnings: Vec<String>,
}

pub(crate) struct Source<'a> {
    pub path: &'a Path,
    /// Each reading ends here, though the capture may still be growing.
    len: Option<u64>,
    /// What came through a pipe.
    copy: Option<File>,
}

impl<'a> Input<'a> {
    pub fn for_one_pass(request: &'a Request) -> Result<Self, Error> {
        let mut warnings = Vec::new();
        let keys = read_keys(request, &mut warnings)?;
        let paths = [&request.capture].into_iter().chain(&request.continuations);
        let files = paths.map(|path| Source { path, len: None, copy: None }).collect();
        Ok(Self { request, files, keys, warnings })
    }

    /// Every pass reads the same bytes.
    pub fn for_several_passes(request: &'a Request) -> Result<Self, Error> {
        let mut input = Self::for_one_pass(request)?;
        for file in &mut input.files {
            file.len = file.size();
            if file.len.is_none() {
                let copied = copied(Counted(file.open()?));
                let (len, copy) = copied.map_err(|error| Error::no_room(file.path, &error))?;
                file.len = Some(len);
                file.copy = Some(copy);
            }
        }
        Ok(input)
    }
}

/// Its length, and a file without a name that holds it.
fn copied(mut pipe: impl Read) -> io::Result<(u64, File)> {
    let mut copy = tempfile::tempfile()?;
    Ok((io::copy(&mut pipe, &mut copy)?, copy))
}

impl Source<'_> {
    /// `None` for a pipe.
    pub fn size(&self) -> Option<u64> {
        if self.len.is_some() || self.is_standard_input() {
            return self.len;
        }
        self.path.metadata().ok().filter(std::fs::Metadata::is_file).map(|file| file.len())
    }

    fn is_standard_input(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn open(&self) -> Result<Box<dyn Read + Send + '_>, Error> {
        let unreadable = |error| Error::unreadable(self.path, error);
        if let Some(mut copy) = self.copy.as_ref() {
            copy.rewind().map_err(unreadable)?;
            return Ok(Box::new(copy));
        }
        if self.is_standard_input() {
            return Ok(Box::new(io::stdin()));
        }
        let file = File::open(self.path).map_err(unreadable)?;
        Ok(match self.len {
            Some(len) => Box::new(file.take(len)),
            None => Box::new(file),
        })
    }
}
