//! The built-in client's page load: the root document, and then its objects over every connection
//! at once.

use anyhow::Result;
use futures_util::future::try_join_all;
use url::Url;
use wiretoll_study::WebPage;

use super::client::Lane;
use super::session::Session;
use crate::site::{Exchange, objects_after_root, root_size};
use crate::stage::Stage;

const MAX_REAL_OBJECTS: usize = 1000;

/// What one connection fetches.
struct Share {
    host: u32,
    exchanges: Vec<Exchange>,
}

pub async fn load(stage: &Stage) -> Result<()> {
    let trial = &stage.trial;
    let mut first = Session::open(stage, 0).await?;
    let shares = if let Some(page) = &trial.page {
        first.request(&Exchange::download(root_size(page))).await?;
        shares_of(page)
    } else {
        let html = first.request(&Exchange::of(trial)).await?;
        let objects = trial.url().map(|root| objects_in(&html, &root)).unwrap_or_default();
        deal(objects, trial.work.connections() as usize)
    };
    // The first share goes over the connection that fetched the root.
    let mut open = Some(first);
    let mut lanes = Vec::new();
    for share in shares {
        lanes.push(Lane::new(stage, share.host, open.take()).run(share.exchanges.into_iter()));
    }
    try_join_all(lanes).await?;
    Ok(())
}

fn shares_of(page: &WebPage) -> Vec<Share> {
    let mut shares = Vec::new();
    for (index, lane) in page.lanes.iter().enumerate() {
        let sizes = objects_after_root(page, index).iter().copied();
        shares
            .push(Share { host: lane.server, exchanges: sizes.map(Exchange::download).collect() });
    }
    shares
}

/// Deals a real page's objects in turn to at most so many connections.
fn deal(objects: Vec<Exchange>, connections: usize) -> Vec<Share> {
    let count = connections.min(objects.len()).max(1);
    let mut shares: Vec<_> = (0..count).map(|_| Share { host: 0, exchanges: Vec::new() }).collect();
    for (index, object) in objects.into_iter().enumerate() {
        shares[index % count].exchanges.push(object);
    }
    shares
}

/// The images, scripts and style sheets that a real page has on its own server.
fn objects_in(html: &[u8], root: &Url) -> Vec<Exchange> {
    let html = String::from_utf8_lossy(html);
    let Ok(document) = tl::parse(&html, tl::ParserOptions::default()) else { return Vec::new() };
    let mut objects: Vec<Exchange> = Vec::new();
    for tag in document.nodes().iter().filter_map(tl::Node::as_tag) {
        let Some(url) = object_of(tag, root) else { continue };
        let object = Exchange::real(&url);
        let is_new = objects.iter().all(|known| known.path != object.path);
        if is_new && url.origin() == root.origin() {
            objects.push(object);
        }
        if objects.len() == MAX_REAL_OBJECTS {
            break;
        }
    }
    objects
}

fn object_of(tag: &tl::HTMLTag, root: &Url) -> Option<Url> {
    let attribute = |name| Some(tag.attributes().get(name)??.as_utf8_str());
    let is_style = attribute("rel").is_some_and(|rel| rel.eq_ignore_ascii_case("stylesheet"));
    let link = attribute(if is_style { "href" } else { "src" })?;
    root.join(&link).ok()
}
