//! A web page as the lab loads it: made up from a study's keys, or taken from a browser's HAR file.

use std::io::Read;

use serde::{Deserialize, Serialize};

use crate::Params;
use crate::workload::MAX_CONNECTIONS;

const MAX_HAR_BYTES: u64 = 256 << 20;
const MAX_OBJECTS: usize = 100_000;
const MAX_OBJECT_BYTES: f64 = 1e10;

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

#[derive(Deserialize)]
struct Har {
    log: Log,
}

#[derive(Deserialize)]
struct Log {
    entries: Vec<Entry>,
}

#[derive(Deserialize)]
struct Entry {
    request: Request,
    #[serde(default)]
    response: Response,
    #[serde(default, rename = "startedDateTime")]
    started: String,
    #[serde(default)]
    connection: serde_json::Value,
    #[serde(rename = "_fromCache")]
    from_cache: Option<String>,
}

#[derive(Deserialize)]
struct Request {
    url: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    status: Option<f64>,
    #[serde(rename = "bodySize")]
    body_size: Option<f64>,
    #[serde(rename = "_transferSize")]
    transfer_size: Option<f64>,
    content: Content,
}

#[derive(Default, Deserialize)]
struct Content {
    size: Option<f64>,
}

impl WebPage {
    /// An error names the HAR file and the remedy.
    pub fn of(params: &Params) -> Result<Self, String> {
        let Some(path) = &params.har else { return Ok(Self::even(params)) };
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(MAX_HAR_BYTES + 1).read_to_end(&mut bytes));
        match read {
            Ok(len) if len as u64 > MAX_HAR_BYTES => {
                Err("it is over 256 MB; save it without content".into())
            }
            Ok(_) => Self::from_har(&bytes, params.connections),
            Err(error) => Err(format!("{error}; paths start from the study file's folder")),
        }
        .map_err(|why| format!("{}: {why}", path.display()))
    }

    fn even(params: &Params) -> Self {
        let (lanes, each) =
            (u64::from(params.connections), u64::from(params.requests.unwrap_or(1)));
        let (size, objects) = (params.size.unwrap_or(0), lanes * each);
        let lane = |lane: u64| Lane {
            server: lane as u32 % params.servers.unwrap_or(1),
            objects: (lane * each..(lane + 1) * each)
                .map(|object| size / objects + u64::from(object < size % objects))
                .collect(),
        };
        Self { lanes: (0..lanes).map(lane).collect() }
    }

    /// Keeps the browser's own connections, unless `connections` asks for another number.
    pub fn from_har(bytes: &[u8], connections: u32) -> Result<Self, String> {
        const REMEDY: &str = "reload the page with the browser's network panel open and its cache off, and save all as HAR";
        let har: Har = serde_json::from_str(&wiretoll_files::decode_text(bytes))
            .map_err(|error| format!("it is no HAR file ({error}); {REMEDY}"))?;
        let mut entries = har.log.entries;
        entries.retain(|entry| entry.from_cache.is_none() && entry.response.status != Some(0.0));
        entries.sort_by(|a, b| a.started.cmp(&b.started));
        let (mut hosts, mut objects) = (Vec::new(), Vec::new());
        for entry in &entries {
            let url = url::Url::parse(&entry.request.url)
                .ok()
                .filter(|url| url.scheme().starts_with("http"));
            let Some(host) = url.and_then(|url| url.host_str().map(String::from)) else { continue };
            let sizes = [
                entry.response.body_size,
                entry.response.transfer_size,
                entry.response.content.size,
            ];
            let size = sizes.into_iter().flatten().find(|size| *size >= 0.0).unwrap_or(0.0);
            if size > MAX_OBJECT_BYTES {
                return Err(format!(
                    "an entry of {host} is over 10 GB; remove it or mend its size"
                ));
            }
            objects.push((place(&mut hosts, host), &entry.connection, size as u64));
            if hosts.len() > MAX_CONNECTIONS as usize || objects.len() > MAX_OBJECTS {
                return Err(format!(
                    "it has over {MAX_CONNECTIONS} hosts or {MAX_OBJECTS} entries; filter it before saving"
                ));
            }
        }
        if objects.is_empty() {
            return Err(format!("it has no entries that crossed the network; {REMEDY}"));
        }
        let page = Self::as_recorded(&objects)
            .filter(|page| connections == 0 || page.lanes.len() == connections as usize);
        Ok(page.unwrap_or_else(|| Self::spread(&objects, hosts.len(), connections as usize)))
    }

    fn as_recorded(objects: &[(usize, &serde_json::Value, u64)]) -> Option<Self> {
        let (mut keys, mut lanes) = (Vec::new(), Vec::new());
        for &(server, connection, size) in objects {
            let lane = Some(place(&mut keys, (server, connection)))
                .filter(|lane| *lane < MAX_CONNECTIONS as usize)?;
            lanes.resize(keys.len(), Lane { server: server as u32, objects: Vec::new() });
            lanes[lane].objects.push(size);
        }
        Some(Self { lanes })
    }

    /// Each host gets one connection, and the busiest get the rest.
    fn spread(
        objects: &[(usize, &serde_json::Value, u64)],
        hosts: usize,
        connections: usize,
    ) -> Self {
        let sizes: Vec<Vec<u64>> = (0..hosts)
            .map(|host| {
                objects.iter().filter(|object| object.0 == host).map(|object| object.2).collect()
            })
            .collect();
        let mut shares = vec![1; hosts];
        for _ in hosts..connections.min(objects.len()) {
            let load = |host: &usize| (sizes[*host].len() - shares[*host]).div_ceil(shares[*host]);
            (0..hosts).max_by_key(load).into_iter().for_each(|host| shares[host] += 1);
        }
        let lanes = (0..hosts).flat_map(|host| (0..shares[host]).map(move |lane| (host, lane)));
        let lane = |(host, lane): (usize, usize)| Lane {
            server: host as u32,
            objects: sizes[host].iter().skip(lane).step_by(shares[host]).copied().collect(),
        };
        Self { lanes: lanes.map(lane).collect() }
    }

    pub fn bytes(&self) -> u64 {
        self.lanes.iter().flat_map(|lane| &lane.objects).sum()
    }

    pub fn servers(&self) -> u32 {
        self.lanes.iter().map(|lane| lane.server + 1).max().unwrap_or(0)
    }
}

/// Where `item` stands in `list`, to which it is added if it is new.
fn place<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|known| *known == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}
