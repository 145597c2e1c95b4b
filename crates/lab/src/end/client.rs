//! The built-in client: which requests it makes, on which connections, and when.

use std::time::Duration;

use anyhow::Result;
use futures_util::future::try_join_all;
use tokio::time::{Instant, sleep_until};
use wiretoll_study::{Resume, Workload};

use super::protocols::{Exchange, Session};
use super::stage::Stage;

pub async fn run(stage: &Stage) -> Result<()> {
    let (job, params) = (&stage.job, &stage.job.params);
    if params.workload == Workload::Page {
        return page(stage).await;
    }
    // 0-RTT needs something to send, so that even a bare handshake makes an empty request.
    let requests = params.requests.unwrap_or((params.resume == Some(Resume::ZeroRtt)).into());
    let exchanges = || std::iter::repeat_n(Exchange::of(job), requests as usize);
    try_join_all(
        (0..params.connections).map(|index| lane(stage, index % job.servers(), None, exchanges())),
    )
    .await
    .map(drop)
}

/// The root document, and then its objects over every connection at once.
async fn page(stage: &Stage) -> Result<()> {
    let job = &stage.job;
    let mut first = Session::open(stage, 0).await?;
    let lanes: Vec<(u32, Vec<Exchange>)> = match &job.page {
        Some(page) => {
            first.request(&Exchange::download(page.lanes[0].objects[0])).await?;
            let lanes = page.lanes.iter().enumerate();
            lanes
                .map(|(index, lane)| {
                    (
                        lane.server,
                        lane.objects[usize::from(index == 0)..]
                            .iter()
                            .copied()
                            .map(Exchange::download)
                            .collect(),
                    )
                })
                .collect()
        }
        None => {
            let objects = objects_in(&first.request(&Exchange::of(job)).await?, job.params.site());
            let lanes = (job.params.connections as usize).min(objects.len()).max(1);
            (0..lanes)
                .map(|lane| (0, objects.iter().skip(lane).step_by(lanes).cloned().collect()))
                .collect()
        }
    };
    let mut first = Some(first);
    try_join_all(
        lanes
            .into_iter()
            .map(|(host, exchanges)| lane(stage, host, first.take(), exchanges.into_iter())),
    )
    .await
    .map(drop)
}

/// The images, scripts and style sheets that a real page has on its own server.
fn objects_in(html: &[u8], root: Option<url::Url>) -> Vec<Exchange> {
    const MAX_OBJECTS: usize = 1000;
    let html = String::from_utf8_lossy(html);
    let (Some(root), Ok(document)) = (root, tl::parse(&html, tl::ParserOptions::default())) else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for tag in document.nodes().iter().filter_map(tl::Node::as_tag) {
        let attribute = |name| Some(tag.attributes().get(name)??.as_utf8_str());
        let is_style = attribute("rel").is_some_and(|rel| rel.eq_ignore_ascii_case("stylesheet"));
        let url =
            attribute(if is_style { "href" } else { "src" }).and_then(|link| root.join(&link).ok());
        let path = url
            .filter(|url| url.origin() == root.origin())
            .map(|url| url[url::Position::BeforePath..url::Position::AfterQuery].to_string());
        paths.extend(path.filter(|path| paths.len() < MAX_OBJECTS && !paths.contains(path)));
    }
    paths.into_iter().map(|path| Exchange { path, upload: None, expected: None }).collect()
}

/// One connection's requests, or with `reconnect` one connection after another.
async fn lane(
    stage: &Stage,
    host: u32,
    open: Option<Session>,
    exchanges: impl Iterator<Item = Exchange>,
) -> Result<()> {
    let params = &stage.job.params;
    let mut session = match open {
        Some(session) => session,
        None => Session::open(stage, host).await?,
    };
    for (index, exchange) in exchanges.enumerate() {
        let mut is_kept = index > 0;
        if is_kept && params.reconnect == Some(true) {
            session.close().await?;
            rest(stage, None).await;
            (session, is_kept) = (Session::open(stage, host).await?, false);
        } else if is_kept {
            rest(stage, Some(&mut session)).await;
        }
        match session.request(&exchange).await {
            // The path or a real server has dropped the idle connection. A device starts again.
            Err(_) if is_kept && (params.nat_timeout.is_some() || params.lab.is_real()) => {
                drop(session);
                session = Session::open(stage, host).await?;
                session.request(&exchange).await?
            }
            answer => answer?,
        };
    }
    session.close().await
}

async fn rest(stage: &Stage, mut kept: Option<&mut Session>) {
    let params = &stage.job.params;
    let Some(interval) = params.interval.filter(|interval| *interval > 0.0) else { return };
    let until = Instant::now() + Duration::from_secs_f64(interval);
    while let Some((session, every)) = kept.as_mut().zip(params.keep_alive) {
        let next = Instant::now() + Duration::from_secs_f64(every);
        if next >= until {
            break;
        }
        sleep_until(next).await;
        // The next request finds out that it is broken.
        if session.ping().await.is_err() {
            break;
        }
    }
    sleep_until(until).await;
}
