//! What one more request costs a device that is already running: a trial's `per_interval`.
//!
//! The capture gives the bytes and the energy. Only the client can say when its requests ended,
//! since an encrypted keep-alive looks like a request.

use wiretoll_capture::{Nanos, seconds};
use wiretoll_decide::advice::Outlook;
use wiretoll_device::Profile;
use wiretoll_energy::{Range, Window, Windows};
use wiretoll_phases::{Connection, PerSide, Summary};
use wiretoll_study::{Params, PerInterval, Protocol, RequestEnds, Trial, Workload};
use wiretoll_units::Basis;

/// What the client sends this soon after a request's end still belongs to the request. It waits
/// twice as long before it closes a kept connection.
const AT_ONCE_S: f64 = 0.001;

/// `None` for a trial without pauses between requests.
pub(crate) fn ends(params: &Params, done: &[Nanos], summary: &Summary) -> Option<RequestEnds> {
    let has_pauses = params.interval.is_some_and(|interval_s| interval_s > 0.0);
    if !has_pauses || done.len() != params.requests? as usize {
        return None;
    }
    let [.., before_last, last] = *done else { return None };
    let started = summary.started?;
    let in_capture = |time: Nanos| seconds(time - started);
    Some(RequestEnds {
        first_s: in_capture(done[0]),
        before_last_s: in_capture(before_last),
        last_s: in_capture(last),
    })
}

/// The part of a capture that holds the second and later requests.
pub(crate) struct Intervals {
    pub windows: Windows,
    ends: RequestEnds,
}

/// The mean energy of a period.
#[derive(Clone, Copy)]
pub(crate) struct Spent {
    pub net_j: f64,
    /// `None` if it was measured.
    pub range: Option<Range>,
    pub volts: Option<f64>,
}

impl Intervals {
    /// The windows last a whole number of periods, so that a tail that reaches into the next
    /// period is counted once.
    pub fn of(trial: &Trial) -> Option<Self> {
        let ends = trial.requests_ended?;
        let params = &trial.params;
        let count = params.requests.filter(|requests| *requests > 1)? - 1;
        // Late ACKs and the radio's tail follow a request. They are its own until halfway to
        // whatever the client does next.
        let quiet_s = params.interval?.min(params.keep_alive.unwrap_or(f64::INFINITY));
        let aftermath_s = (quiet_s / 2.0).max(AT_ONCE_S);
        let after_s = ends.first_s + aftermath_s;

        let whole = Window { after_s, until_s: ends.last_s + aftermath_s, skips_close: false };
        // The close swallows the last request's ACKs, and a meter cannot leave it out. Nor does a
        // pause follow, with its updates and the next wake-up. So the aftermath before stands in.
        let stand_in = Window {
            after_s: ends.before_last_s + AT_ONCE_S,
            until_s: ends.before_last_s + aftermath_s,
            ..whole
        };
        let with_stand_in = vec![Window { until_s: ends.last_s + AT_ONCE_S, ..whole }, stand_in];
        let (of_frames, of_states) = if params.reconnect == Some(true) {
            (vec![whole], with_stand_in)
        } else if count == 1 && shows_own_aftermath(trial) {
            let open = Window { skips_close: true, ..whole };
            (vec![open], vec![open])
        } else {
            (with_stand_in.clone(), with_stand_in)
        };
        Some(Self { windows: Windows { of_frames, of_states, periods: count }, ends })
    }

    /// `clock` turns the capture's time into the device's.
    pub fn means(
        &self,
        connections: &[Connection],
        clock: impl Fn(f64) -> f64,
        spent: Option<Spent>,
    ) -> PerInterval {
        let mut ip_bytes = PerSide::<u64>::default();
        for mark in connections.iter().flat_map(|connection| &connection.timeline) {
            for _ in self.windows.of_frames.iter().filter(|window| window.holds(mark)) {
                ip_bytes[mark.from] += u64::from(mark.bytes - mark.link_bytes);
            }
        }
        let range = spent.and_then(|spent| spent.range);
        let count = f64::from(self.windows.periods);
        let energy_j = spent.map(|spent| spent.net_j);
        let energy_j_low = range.map(|range| range.low);
        let energy_j_high = range.map(|range| range.high);
        let charge_c = |joules: Option<f64>| Some(joules? / spent?.volts?);
        PerInterval {
            period_s: (clock(self.ends.last_s) - clock(self.ends.first_s)) / count,
            ip_bytes_up: ip_bytes.client as f64 / count,
            ip_bytes_down: ip_bytes.server as f64 / count,
            energy_j,
            energy_j_low,
            energy_j_high,
            charge_c: charge_c(energy_j),
            charge_c_low: charge_c(energy_j_low),
            charge_c_high: charge_c(energy_j_high),
            ..PerInterval::default()
        }
    }
}

/// Whether the last request's aftermath, less the close, is better than the first one's. That one
/// follows a handshake, with QUIC's probes of the path and a radio that is awake already.
fn shows_own_aftermath(trial: &Trial) -> bool {
    let is_in_datagrams = matches!(trial.params.protocol, Some(Protocol::Coap | Protocol::Http3));
    // At QoS 0 an upload is done before the radio has woken to send it.
    let is_sent_later = trial.params.qos == Some(0)
        && trial.params.workload == Workload::Post
        && trial.computed_in_loop.is_some();
    trial.trace.is_none() && !trial.params.is_tunnelled() && (is_in_datagrams || is_sent_later)
}

/// `run` with these figures in place of any earlier. `period` is the basis of their time.
pub(crate) fn with_means(
    mut run: Trial,
    means: PerInterval,
    period: Option<Basis>,
    spent: Option<Spent>,
) -> Trial {
    let energy = spent.and_then(|spent| spent.range).map(|_| Basis::Modelled);
    let fields = [
        ("per_interval.period_s", period),
        ("per_interval.energy_j", energy),
        ("per_interval.charge_c", energy),
        ("per_interval.bytes_per_month", period),
        ("per_interval.battery_days", energy),
    ];
    for (field, basis) in fields {
        match basis {
            Some(basis) => run.basis.insert(field.into(), basis),
            None => run.basis.remove(field),
        };
    }
    Trial { per_interval: Some(means), ..run }
}

/// A priced `run` with what its intervals come to in a month, and in the life of a battery.
pub(crate) fn with_outlook(mut run: Trial, profile: Option<&Profile>) -> Trial {
    let Some(outlook) = Outlook::of_intervals(&run, profile) else { return run };
    if let Some(means) = &mut run.per_interval {
        means.bytes_per_month = Some(outlook.bytes_per_month);
        means.battery_days = outlook.battery_days;
        means.battery_days_low = outlook.battery_days_low;
        means.battery_days_high = outlook.battery_days_high;
    }
    run
}
