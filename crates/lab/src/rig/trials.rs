//! The rig's main loop: a job comes in, and a reply goes out.

use std::io::{self, BufRead};
use std::time::Duration;

use anyhow::Result;

use crate::job::Job;
use crate::messages::RigReply;
use crate::peer::reply;

const LONGEST_REST_BEFORE_RESUMING: Duration = Duration::from_secs(30);

/// The ends, and the network between them.
pub trait Rig {
    /// With `fresh`, the client first forgets its sessions. A failed trial's capture is written
    /// too, since it shows why.
    fn run(&mut self, job: &Job, fresh: bool) -> RigReply;
}

/// Tells the lab whether the rig has started, and runs its jobs until it closes the pipe.
pub fn run_trials(started: Result<Box<dyn Rig>>) -> Result<()> {
    let mut rig = match started {
        Ok(rig) => rig,
        Err(error) => {
            reply(&RigReply::Failed(format!("{error:#}")));
            return Ok(());
        }
    };
    reply(&RigReply::Ready);
    for line in io::stdin().lock().lines() {
        let job = serde_json::from_str(&line?)?;
        reply(&trial(rig.as_mut(), &job));
    }
    Ok(())
}

fn trial(rig: &mut dyn Rig, job: &Job) -> RigReply {
    if job.resumes() {
        if let RigReply::Failed(reason) = rig.run(&job.rehearsal(), true) {
            return RigReply::Failed(format!("in the connection that gets a session, {reason}"));
        }
        // A meter must not take that connection for this one's start-up.
        std::thread::sleep(job.rest().min(LONGEST_REST_BEFORE_RESUMING));
    }
    rig.run(job, !job.resumes())
}
