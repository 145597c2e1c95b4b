//! What the ends have reported of their run, and the trial's figures from that.

use std::collections::BTreeSet;

use wiretoll_stacks::Role;
use wiretoll_study::{CpuTimes, Protection, StreamCount};

use crate::job::Job;
use crate::messages::Report;
use crate::outcome::Measured;

/// The kernel's work on the frames that each end received.
#[derive(Clone, Copy, Default)]
pub struct KernelWork {
    pub client_s: f64,
    pub server_s: f64,
}

#[derive(Default)]
pub struct Reports {
    by_role: [Option<Report>; Role::ALL.len()],
}

impl Reports {
    pub fn set(&mut self, role: Role, report: Report) {
        self.by_role[role as usize] = Some(report);
    }

    pub fn has(&self, role: Role) -> bool {
        self.by_role[role as usize].is_some()
    }

    pub fn client_ports(&self) -> &[u16] {
        match &self.by_role[Role::Client as usize] {
            Some(client) => &client.ports,
            None => &[],
        }
    }

    /// Some stacks log only as a client, and some clients not at all.
    pub fn key_log(&self) -> String {
        let lines = self.by_role.iter().flatten().flat_map(|report| report.key_log.lines());
        let distinct: BTreeSet<_> = lines.filter(|line| !line.is_empty()).collect();
        distinct.into_iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn measured(self, job: &Job, kernel: KernelWork) -> Measured {
        let [client, server, _phone] = self.by_role;
        let client = client.unwrap_or_default();
        let server = server.as_ref();
        let mut measured = Measured::default();
        // On a host, WireGuard encrypts in shared workers whose time belongs to neither end.
        if job.spec.protection != Protection::Wireguard || job.counts_instructions() {
            measured.cpu = Some(cpu_times(&client, server, kernel));
        }
        if let Some(server) = server {
            measured.stream = stream_count(job, &client, server);
        }
        Measured { requests_done: client.requests_done, ..measured }
    }
}

fn cpu_times(client: &Report, server: Option<&Report>, kernel: KernelWork) -> CpuTimes {
    let whole = |end: &Report, kernel_s: f64| end.cpu_s + end.daemons_cpu_s + kernel_s;
    CpuTimes {
        client: whole(client, kernel.client_s),
        client_process: client.cpu_s,
        server: server.map(|server| whole(server, kernel.server_s)),
        client_handshake: client.handshake_cpu_s,
        server_handshake: server.and_then(|server| server.handshake_cpu_s),
    }
}

fn stream_count(job: &Job, client: &Report, server: &Report) -> Option<StreamCount> {
    let got = client.stream?;
    let sent = server.stream?.sent;
    let count = StreamCount { sent, lost_on_link: sent.saturating_sub(got.received), ..got };
    Some(count.taking(None, job.spec.work.stream()?.datagram))
}
