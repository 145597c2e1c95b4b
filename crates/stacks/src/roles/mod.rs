//! What each end does in a trial, whatever the protocol.

mod client;
mod open_visits;
mod page;
mod phone;
mod rounds;
mod server;
mod session;
mod stream;

use anyhow::Result;
use wiretoll_phases::Side;
use wiretoll_study::{StreamCount, Work};

use crate::stage::Stage;
pub use server::visits;
pub use stream::STREAM_CLIENT_PORT;

/// Plays the stage's role. A server or a phone answers until `stop`, which must come once the
/// client is done. Only a stream returns a count.
pub async fn play(stage: &Stage, stop: impl Future<Output = ()>) -> Result<Option<StreamCount>> {
    stage.wake(true).await;
    match (stage.role.side(), &stage.trial.work) {
        (Side::Server, Work::Stream(stream)) => {
            return Ok(Some(stream::send(stage, stream).await?));
        }
        (Side::Client, Work::Stream(stream)) => {
            return Ok(Some(stream::receive(stage, stream).await?));
        }
        (Side::Server, _) => server::serve(stage, stop).await?,
        (Side::Client, Work::Page(_)) => page::load(stage).await?,
        (Side::Client, _) => client::run(stage).await?,
    }
    Ok(None)
}
