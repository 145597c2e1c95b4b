//! The figures that can be read off a trial, under the names that `summary.csv` gives them.

use wiretoll_phases::Phase;
use wiretoll_study::Trial;
use wiretoll_study::{ConnectionRecord, CostRecord};
use wiretoll_units::Basis;
use wiretoll_units::show::Dimension;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    Bytes,
    BytesUp,
    BytesDown,
    Time,
    ModelledTime,
    Energy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Metric {
    Whole(Measure),
    Of(Phase, Measure),
    Packets,
    RoundTrips,
    StartupEnergy,
    TailEnergy,
    Battery,
    ClientCpu,
    ClientProcessCpu,
    ServerCpu,
    ClientHandshakeCpu,
    ServerHandshakeCpu,
    DeviceHandshakeCpu,
    Sent,
    Received,
    ReceptionRate,
    LostOnLink,
    LostInReceiver,
    Servers,
    Connections,
    RoundTrip,
    PhoneEnergy,
    Messages,
    Floor,
}

impl Measure {
    const ALL: [Self; 6] =
        [Self::Bytes, Self::BytesUp, Self::BytesDown, Self::Time, Self::ModelledTime, Self::Energy];

    fn of(self, cost: &CostRecord) -> Option<f64> {
        match self {
            Self::Bytes => Some(cost.bytes() as f64),
            Self::BytesUp => Some(cost.bytes_up as f64),
            Self::BytesDown => Some(cost.bytes_down as f64),
            Self::Time => Some(cost.duration_s),
            Self::ModelledTime => cost.modelled_duration_s,
            Self::Energy => cost.energy_j,
        }
    }
}

impl Metric {
    pub const BYTES: Self = Self::Whole(Measure::Bytes);
    pub const TIME: Self = Self::Whole(Measure::Time);
    pub const ENERGY: Self = Self::Whole(Measure::Energy);

    pub fn all() -> impl Iterator<Item = Self> {
        let others = [
            Self::Packets,
            Self::RoundTrips,
            Self::StartupEnergy,
            Self::TailEnergy,
            Self::Battery,
            Self::ClientCpu,
            Self::ClientProcessCpu,
            Self::ServerCpu,
            Self::ClientHandshakeCpu,
            Self::ServerHandshakeCpu,
            Self::DeviceHandshakeCpu,
            Self::Sent,
            Self::Received,
            Self::ReceptionRate,
            Self::LostOnLink,
            Self::LostInReceiver,
            Self::Servers,
            Self::Connections,
            Self::RoundTrip,
            Self::PhoneEnergy,
            Self::Messages,
            Self::Floor,
        ];
        let phases = Phase::ALL
            .into_iter()
            .flat_map(|phase| Measure::ALL.map(|measure| Self::Of(phase, measure)));
        Measure::ALL.map(Self::Whole).into_iter().chain(others).chain(phases)
    }

    /// Also takes the names that `analyze --json` and people use.
    pub fn by_key(key: &str) -> Option<Self> {
        let key = match key.trim_start_matches("phases.") {
            "duration_s" | "time" => "elapsed_s",
            "energy" | "net_j" => "energy_j",
            "floor" | "idle_w" => "floor_w",
            "cpu_s" | "cpu" => "cpu_s.client",
            key => key,
        };
        Self::all().find(|metric| metric.key() == key)
    }

    pub fn key(self) -> String {
        match self {
            Self::Whole(Measure::Bytes) => "bytes",
            Self::Whole(Measure::BytesUp) => "bytes_up",
            Self::Whole(Measure::BytesDown) => "bytes_down",
            Self::Whole(Measure::Time) => "elapsed_s",
            Self::Whole(Measure::ModelledTime) => "modelled_elapsed_s",
            Self::Whole(Measure::Energy) => "energy_j",
            Self::Of(phase, measure) => {
                return format!(
                    "{}.{}",
                    phase.name(),
                    Self::Whole(measure).key().replace("elapsed", "duration")
                );
            }
            Self::Packets => "packets",
            Self::Floor => "floor_w",
            Self::Sent => "stream.sent",
            Self::Messages => "handshake.messages",
            Self::Servers => "servers",
            Self::Connections => "connections",
            Self::RoundTrip => "round_trip_s",
            Self::PhoneEnergy => "phone.energy_j",
            Self::LostOnLink => "stream.lost_on_link",
            Self::LostInReceiver => "stream.lost_in_receiver",
            Self::Received => "stream.received",
            Self::ReceptionRate => "stream.rate_bps",
            Self::DeviceHandshakeCpu => "modelled_handshake_cpu_s",
            Self::RoundTrips => "handshake.round_trips",
            Self::StartupEnergy => "startup_j",
            Self::TailEnergy => "tail_j",
            Self::Battery => "battery_percent",
            Self::ClientCpu => "cpu_s.client",
            Self::ClientProcessCpu => "cpu_s.client_process",
            Self::ServerCpu => "cpu_s.server",
            Self::ClientHandshakeCpu => "cpu_s.client_handshake",
            Self::ServerHandshakeCpu => "cpu_s.server_handshake",
        }
        .into()
    }

    pub fn dimension(self) -> Dimension {
        match self {
            Self::Whole(measure) | Self::Of(_, measure) => match measure {
                Measure::Bytes | Measure::BytesUp | Measure::BytesDown => Dimension::Size,
                Measure::Time | Measure::ModelledTime => Dimension::Time,
                Measure::Energy => Dimension::Energy,
            },
            Self::Packets
            | Self::RoundTrips
            | Self::Sent
            | Self::Received
            | Self::LostOnLink
            | Self::LostInReceiver
            | Self::Servers
            | Self::Connections
            | Self::Messages => Dimension::Count,
            Self::ReceptionRate => Dimension::Rate,
            Self::StartupEnergy | Self::TailEnergy | Self::PhoneEnergy => Dimension::Energy,
            Self::Battery => Dimension::Percent,
            Self::Floor => Dimension::Power,
            _ => Dimension::Time,
        }
    }

    /// Whether one value of it is exact for what was captured.
    pub fn is_count(self) -> bool {
        matches!(self.dimension(), Dimension::Size | Dimension::Count)
    }

    /// -1 where more is better, as for what a stream receives, and 1 for a cost.
    pub fn sign(self) -> f64 {
        if matches!(self, Self::Received | Self::ReceptionRate) { -1.0 } else { 1.0 }
    }

    /// Phases are summed over the trial's connections.
    pub fn of(self, trial: &Trial) -> Option<f64> {
        let sum = |figure: &dyn Fn(&ConnectionRecord) -> Option<f64>| {
            trial.connections.iter().map(figure).reduce(|a, b| Some(a? + b?)).flatten()
        };
        match self {
            Self::Whole(Measure::Bytes) => Some((trial.bytes_up? + trial.bytes_down?) as f64),
            Self::Whole(Measure::BytesUp) => Some(trial.bytes_up? as f64),
            Self::Whole(Measure::BytesDown) => Some(trial.bytes_down? as f64),
            Self::Whole(Measure::Time) => trial.elapsed_s,
            Self::Whole(Measure::ModelledTime) => trial.modelled_elapsed_s,
            Self::Whole(Measure::Energy) => trial.energy_j,
            Self::Of(phase, measure) => sum(&|connection| measure.of(&connection.phases[phase])),
            Self::Packets => {
                sum(&|connection| Some((connection.packets_up + connection.packets_down) as f64))
            }
            Self::RoundTrips => sum(&|connection| {
                Some(
                    connection
                        .handshake
                        .as_ref()
                        .map_or(0, |handshake| handshake.round_trips)
                        .into(),
                )
            }),
            Self::StartupEnergy => Some(trial.energy.as_ref()?.startup_j),
            Self::TailEnergy => Some(trial.energy.as_ref()?.tail_j),
            Self::Battery => trial.energy.as_ref()?.battery_percent,
            Self::DeviceHandshakeCpu => trial.energy.as_ref()?.handshake_cpu_s,
            Self::Sent => Some(trial.stream?.sent as f64),
            Self::Received => Some(trial.stream?.received as f64),
            Self::ReceptionRate => trial.stream?.rate_bps,
            Self::Servers => {
                let hosts = trial.connections.iter().filter_map(ConnectionRecord::server_host);
                trial.bytes_up.map(|_| super::distinct(hosts).len().max(1) as f64)
            }
            Self::Connections => trial.bytes_up.map(|_| trial.connections.len() as f64),
            Self::RoundTrip => trial.round_trip_s,
            Self::Floor => trial.floor_w,
            Self::Messages => sum(&|connection| {
                Some(connection.handshake.as_ref().map_or(0, |handshake| handshake.messages.len())
                    as f64)
            }),
            Self::PhoneEnergy => trial.phone.as_ref()?.energy_j,
            Self::LostOnLink => Some(trial.stream?.lost_on_link as f64),
            Self::LostInReceiver => Some(trial.stream?.lost_in_receiver? as f64),
            Self::ClientCpu => Some(trial.cpu_s?.client),
            Self::ClientProcessCpu => Some(trial.cpu_s?.client_process),
            Self::ServerCpu => trial.cpu_s?.server,
            Self::ClientHandshakeCpu => trial.cpu_s?.client_handshake,
            Self::ServerHandshakeCpu => trial.cpu_s?.server_handshake,
        }
    }

    pub fn basis(self, trial: &Trial) -> Option<Basis> {
        let of_trial = |field: &str| trial.basis.get(field).copied();
        let of_phases = || {
            trial.connections.iter().find_map(|connection| connection.basis.get("phases").copied())
        };
        match self {
            Self::Whole(Measure::ModelledTime)
            | Self::Of(_, Measure::ModelledTime)
            | Self::DeviceHandshakeCpu
            | Self::PhoneEnergy => Some(Basis::Modelled),
            _ if matches!(self.dimension(), Dimension::Energy | Dimension::Percent) => {
                of_trial("energy_j")
            }
            Self::Whole(Measure::Time) => of_trial("elapsed_s"),
            Self::Of(_, Measure::Time) => of_trial("elapsed_s").or_else(of_phases),
            Self::Of(..) => of_phases(),
            Self::Whole(_)
            | Self::Packets
            | Self::RoundTrips
            | Self::Sent
            | Self::LostOnLink
            | Self::Servers
            | Self::Messages
            | Self::Floor
            | Self::Connections => None,
            Self::Received | Self::LostInReceiver | Self::ReceptionRate | Self::RoundTrip => {
                of_trial(&self.key())
            }
            _ => of_trial("cpu_s"),
        }
    }
}
