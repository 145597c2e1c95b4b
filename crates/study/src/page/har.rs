//! Reads what a browser's HAR file says crossed the network.

use serde::Deserialize;

use crate::spec::MAX_CONNECTIONS;

const MAX_OBJECTS: usize = 100_000;
const MAX_OBJECT_BYTES: f64 = 1e10;
const REMEDY: &str =
    "reload the page with the browser's network panel open and its cache off, and save all as HAR";

pub(super) struct Recorded {
    pub hosts: usize,
    /// In the order in which they were asked for.
    pub objects: Vec<Object>,
}

pub(super) struct Object {
    /// Hosts are numbered as they appear.
    pub host: usize,
    /// The browser's own name for the connection.
    pub connection: serde_json::Value,
    pub size: u64,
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

impl Request {
    /// `None` for what is not fetched over HTTP, such as a `data:` URL.
    fn host(&self) -> Option<String> {
        let url = url::Url::parse(&self.url).ok()?;
        if url.scheme().starts_with("http") { url.host_str().map(String::from) } else { None }
    }
}

impl Response {
    /// A browser writes -1 for a size that it does not know.
    fn size(&self) -> f64 {
        let sizes = [self.body_size, self.transfer_size, self.content.size];
        sizes.into_iter().flatten().find(|size| *size >= 0.0).unwrap_or(0.0)
    }
}

impl Recorded {
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        let har: Har = serde_json::from_str(&wiretoll_files::decode_text(bytes))
            .map_err(|error| format!("it is no HAR file ({error}); {REMEDY}"))?;
        let mut entries = har.log.entries;
        // A request that was blocked has the status 0.
        entries.retain(|entry| entry.from_cache.is_none() && entry.response.status != Some(0.0));
        entries.sort_by(|a, b| a.started.cmp(&b.started));
        let mut hosts = Vec::new();
        let mut objects = Vec::new();
        for entry in entries {
            let Some(host) = entry.request.host() else { continue };
            let size = entry.response.size();
            if size > MAX_OBJECT_BYTES {
                return Err(format!(
                    "an entry of {host} is over 10 GB; remove it or mend its size"
                ));
            }
            let host = place_of(&mut hosts, host);
            objects.push(Object { host, connection: entry.connection, size: size as u64 });
            if hosts.len() > MAX_CONNECTIONS as usize || objects.len() > MAX_OBJECTS {
                return Err(format!(
                    "it has over {MAX_CONNECTIONS} hosts or {MAX_OBJECTS} entries; filter it \
                     before saving"
                ));
            }
        }
        if objects.is_empty() {
            return Err(format!("it has no entries that crossed the network; {REMEDY}"));
        }
        Ok(Self { hosts: hosts.len(), objects })
    }
}

/// Where `item` stands in `list`, to which it is added if it is new.
pub(super) fn place_of<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    if let Some(place) = list.iter().position(|known| *known == item) {
        return place;
    }
    list.push(item);
    list.len() - 1
}
