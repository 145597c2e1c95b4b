use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use wiretoll_tcp::Settings;

use crate::wire::{MS, SECOND, Seen, Wire};

const YEAR: i64 = 365 * 86_400 * SECOND;

fn lossy_download(client: Settings, server: Settings, round_trip: i64, seed: u64) -> Vec<Seen> {
    let mut wire = Wire::new(client, server, round_trip);
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    wire.loses = Box::new(move |_| random.random_bool(0.1));
    let sockets = wire.connect(None);
    wire.download(sockets, 50_000);
    wire.wait(YEAR);
    for host in [&wire.client, &wire.server] {
        assert!(host.is_settled());
        assert_eq!(host.next_timer(), None);
    }
    assert!(wire.seen.iter().all(|seen| seen.packet.len() <= client.mtu as usize));
    wire.seen
}

#[test]
fn every_kind_of_tcp_gets_through_a_tenth_of_loss() {
    for mtu in [128, 1500, 9000] {
        let linux = Settings::linux(mtu);
        let small = Settings::small(mtu);
        let tiny = Settings { mss: Some(708), window: Some(708), initial_window: 1, ..small };
        for (client, server) in [(linux, linux), (small, linux), (tiny, linux), (linux, tiny)] {
            for (seed, round_trip) in [0, 20 * MS, 300 * MS, 9 * SECOND].into_iter().enumerate() {
                lossy_download(client, server, round_trip, seed as u64);
            }
        }
    }
}

#[test]
fn threads_side_by_side_make_the_same_packets() {
    let run = || lossy_download(Settings::linux(576), Settings::linux(576), 50 * MS, 7);
    let alone = run();
    for thread in [(); 4].map(|()| std::thread::spawn(run)) {
        assert!(thread.join().unwrap() == alone);
    }
}

#[test]
fn more_connections_than_ports_follow_one_another() {
    let mut wire = Wire::linux(0);
    for _ in 0..30_000 {
        let sockets = wire.connect(None);
        wire.download(sockets, 1);
        wire.wait(0);
        assert!(wire.seen.drain(..).all(|seen| !seen.tcp().rst()));
    }
}

#[test]
fn an_idle_connection_has_no_timer_and_works_years_later() {
    let mut wire = Wire::linux(100 * MS);
    let sockets = wire.connect(None);
    assert_eq!((wire.client.next_timer(), wire.server.next_timer()), (None, None));
    wire.wait(10 * YEAR);
    wire.download(sockets, 30 * 1448);
    assert_eq!(wire.flights(), [10, 20]);
}

#[test]
fn the_receive_window_keeps_ahead_of_slow_start() {
    let mut wire = Wire::linux(100 * MS);
    let sockets = wire.connect(None);
    let start = wire.now;
    wire.download(sockets, 600 * 1448);
    // Six flights from 10 segments hold 630. The last arrives half a round trip after it leaves.
    assert_eq!(wire.now - start, 550 * MS);
}
