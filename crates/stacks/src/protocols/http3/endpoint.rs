//! QUIC's settings, at both ends.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use quinn::{Endpoint, EndpointConfig, Runtime, ServerConfig, TransportConfig};
use wiretoll_crypto::surroundings::is_simulated;

use super::seeded::{seed_endpoint, seed_server};
use crate::computing::{SlowRuntime, SlowSocket, Thread};
use crate::datagrams::UDP_OVERHEAD;
use crate::stage::Stage;
use crate::supplies::QuicSocket;
use crate::trial::Trial;

/// What every path must carry (RFC 9000, 14).
const SAFE_DATAGRAM: u32 = 1200;
/// What IPv6 and UDP leave of an Ethernet frame, which is what QUIC stacks aim for.
const LARGEST_DATAGRAM: u32 = 1452;
/// Besides the pause between requests, a connection may be idle for this long, and so many round
/// trips.
const IDLE_S: f64 = 30.0;
const IDLE_ROUND_TRIPS: f64 = 8.0;

pub fn transport(trial: &Trial, keep_alive: Option<Duration>) -> Result<Arc<TransportConfig>> {
    let idle = match trial.patience {
        Some(patience) => patience.idle,
        None => {
            Duration::from_secs_f64(IDLE_S + IDLE_ROUND_TRIPS * trial.rtt_s() + trial.interval_s())
        }
    };
    let datagram = if trial.is_on_real_network {
        SAFE_DATAGRAM
    } else {
        (trial.route.link.mtu - UDP_OVERHEAD).min(LARGEST_DATAGRAM)
    };
    let mut transport = TransportConfig::default();
    transport.initial_mtu(datagram as u16);
    // The lab knows its MTU, and probes for it would be counted as the workload's bytes.
    transport.mtu_discovery_config(None);
    transport.enable_segmentation_offload(false);
    transport.max_idle_timeout(Some(idle.try_into()?));
    transport.keep_alive_interval(keep_alive);
    Ok(Arc::new(transport))
}

/// `thread` is that of a client on a slow device.
pub fn endpoint(
    stage: &Stage,
    mut socket: Arc<dyn QuicSocket>,
    thread: Option<Arc<Thread>>,
    mut server: Option<ServerConfig>,
) -> Result<Endpoint> {
    let mut config = EndpointConfig::default();
    // With its fixed bit greased, nothing on the path could tell QUIC from other UDP.
    config.grease_quic_bit(false);
    if is_simulated() {
        seed_endpoint(&mut config);
        if let Some(server) = &mut server {
            seed_server(server);
        }
    }
    let mut runtime: Arc<dyn Runtime> = stage.quic_tasks.clone();
    if let Some(thread) = thread {
        socket = Arc::new(SlowSocket { socket, thread: thread.clone() });
        runtime = Arc::new(SlowRuntime { runtime, thread });
    }
    Ok(Endpoint::new_with_abstract_socket(config, server, socket, runtime)?)
}
