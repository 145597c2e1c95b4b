//! Which connection fetches which of a page's objects.

use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::har::{Object, Recorded, place_of};
use crate::spec::{MAX_CONNECTIONS, Objects, PageLoad, Target};

const MAX_HAR_BYTES: u64 = 256 << 20;

/// The first object of the first lane is the root document. The others wait for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WebPage {
    pub lanes: Vec<Lane>,
}

/// The sizes that one connection fetches, in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lane {
    pub server: u32,
    pub objects: Vec<u64>,
}

impl PageLoad {
    /// An error names the HAR file and the remedy.
    pub fn page(&self) -> Result<WebPage, String> {
        let servers = match self.calls.target {
            Target::Lab { servers } => servers,
            Target::Real { .. } => 1,
        };
        let connections = self.calls.connections;
        match &self.objects {
            Objects::Har(path) => WebPage::from_har_file(path, connections),
            Objects::Even { requests } => {
                Ok(WebPage::even(self.size.unwrap_or(0), connections, *requests, servers))
            }
        }
    }
}

impl WebPage {
    pub(crate) fn even(size: u64, connections: u32, requests: u32, servers: u32) -> Self {
        let requests = u64::from(requests);
        let objects = u64::from(connections) * requests;
        let size_of = |object: u64| size / objects + u64::from(object < size % objects);
        let lane = |index: u32| {
            let first = u64::from(index) * requests;
            Lane {
                server: index % servers,
                objects: (first..first + requests).map(size_of).collect(),
            }
        };
        Self { lanes: (0..connections).map(lane).collect() }
    }

    pub(crate) fn from_har_file(path: &Path, connections: u32) -> Result<Self, String> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(MAX_HAR_BYTES + 1).read_to_end(&mut bytes));
        let page = match read {
            Ok(len) if len as u64 > MAX_HAR_BYTES => {
                Err("it is over 256 MB; save it without content".into())
            }
            Ok(_) => Self::from_har(&bytes, connections),
            Err(error) => Err(format!("{error}; paths start from the study file's folder")),
        };
        page.map_err(|why| format!("{}: {why}", path.display()))
    }

    /// Keeps the browser's own connections, unless `connections` asks for another number than 0.
    pub fn from_har(bytes: &[u8], connections: u32) -> Result<Self, String> {
        let recorded = Recorded::read(bytes)?;
        match Self::as_recorded(&recorded.objects) {
            Some(page) if connections == 0 || page.lanes.len() == connections as usize => Ok(page),
            _ => Ok(Self::spread(&recorded, connections as usize)),
        }
    }

    /// `None` if the browser used more connections than the lab has.
    fn as_recorded(objects: &[Object]) -> Option<Self> {
        let mut connections = Vec::new();
        let mut lanes = Vec::new();
        for object in objects {
            let lane = place_of(&mut connections, (object.host, &object.connection));
            if lane >= MAX_CONNECTIONS as usize {
                return None;
            }
            if lane == lanes.len() {
                lanes.push(Lane { server: object.host as u32, objects: Vec::new() });
            }
            lanes[lane].objects.push(object.size);
        }
        Some(Self { lanes })
    }

    /// Each host gets one connection, and the busiest get the rest.
    fn spread(recorded: &Recorded, connections: usize) -> Self {
        let mut sizes = vec![Vec::new(); recorded.hosts];
        for object in &recorded.objects {
            sizes[object.host].push(object.size);
        }
        let mut shares = vec![1; recorded.hosts];
        for _ in recorded.hosts..connections.min(recorded.objects.len()) {
            let load = |host: &usize| (sizes[*host].len() - shares[*host]).div_ceil(shares[*host]);
            if let Some(busiest) = (0..recorded.hosts).max_by_key(load) {
                shares[busiest] += 1;
            }
        }
        let mut lanes = Vec::new();
        for (host, share) in shares.into_iter().enumerate() {
            for lane in 0..share {
                let objects = sizes[host].iter().skip(lane).step_by(share).copied().collect();
                lanes.push(Lane { server: host as u32, objects });
            }
        }
        Self { lanes }
    }

    pub fn bytes(&self) -> u64 {
        self.lanes.iter().flat_map(|lane| &lane.objects).sum()
    }

    pub fn servers(&self) -> u32 {
        self.lanes.iter().map(|lane| lane.server + 1).max().unwrap_or(0)
    }
}
