//! The captures of a trial on an emulated link: the client's, and the phone's if there is one.

use std::path::PathBuf;

use wiretoll_capture::Nanos;
use wiretoll_stacks::Role;

use crate::job::Job;
use crate::recorder::Recorder;
use crate::save::phone_capture_beside;

pub struct Captures {
    all: Vec<Capture>,
}

struct Capture {
    at: Role,
    file: PathBuf,
    recorder: Recorder,
}

impl Captures {
    /// A job that is not recorded has none.
    pub fn new(job: &Job) -> Self {
        let Some(file) = &job.capture else {
            return Self { all: Vec::new() };
        };
        let capture = |at: Role, file: PathBuf| {
            let recorder = Recorder::new(&file, job.spec.keeps_headers_only());
            Capture { at, file, recorder }
        };
        let mut all = vec![capture(Role::Client, file.clone())];
        if job.roles().contains(&Role::Phone) {
            all.push(capture(Role::Phone, phone_capture_beside(file)));
        }
        Self { all }
    }

    /// Takes a frame that the end `at` has sent or received.
    pub fn record(&mut self, at: Role, time: Nanos, frame: &[u8]) {
        for capture in self.all.iter_mut().filter(|capture| capture.at == at) {
            capture.recorder.frame(time, frame, frame.len());
        }
    }

    pub fn write(self, key_log: &str) -> Result<(), String> {
        for capture in self.all {
            capture.recorder.finish(&capture.file, key_log)?;
        }
        Ok(())
    }
}
