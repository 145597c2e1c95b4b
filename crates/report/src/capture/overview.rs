//! A capture's first screen: where its bytes and time went, and how much of that is security.
//! It is gathered as connections stream past, and keeps only a few of them.

use std::collections::HashMap;

use wiretoll_energy::{Energy, Picture, Priced};
use wiretoll_phases::{
    BURST_GAP_S, Cause, Cost, Layers, Pause, PerPhase, Phase, Security, Side, Summary, Waits,
};
use wiretoll_units::Basis;
use wiretoll_units::show::{self, Dimension};

use super::detail::{self, basis, security_name};
use super::handshakes::{Handshakes, Repeat};
use crate::plot::{self, Axis, Stacks};
use crate::{Cell, Page, Table};
use wiretoll_decide::stats::quantile;

/// Up to this many connections are shown one by one.
const FEW: usize = 6;
const MAX_KEPT: usize = 200;
const SHOWN_SERVERS: usize = 10;
const FIRST_EPHEMERAL_PORT: u16 = 32_768;
const MAX_SERVERS: usize = 50_000;

#[derive(Default)]
struct Totals {
    connections: u64,
    phases: PerPhase<Cost>,
    phases_j: PerPhase<Option<f64>>,
    layers: Layers,
    /// The bytes of connections whose protocol is unknown.
    unknown: u64,
    /// The bytes of secured connections, and what their payload would have taken in the clear.
    secured: (u64, u64),
    phases_basis: Option<Basis>,
    layers_basis: Option<Basis>,
    energy_basis: Option<Basis>,
}

#[derive(Default)]
struct Server {
    totals: Totals,
    security: String,
    full: u64,
    resumed: u64,
}

#[derive(Default)]
pub struct Overview {
    with_ladders: bool,
    kept: Vec<Priced>,
    totals: Totals,
    servers: HashMap<String, Server>,
    handshakes: Handshakes,
    waits: Option<Waits>,
    pauses: Vec<Pause>,
}

impl Totals {
    fn add(&mut self, connection: &Priced) {
        self.connections += 1;
        for phase in Phase::ALL {
            let (sum, cost) = (&mut self.phases[phase], &connection.phases[phase]);
            sum.bytes_up += cost.bytes_up;
            sum.bytes_down += cost.bytes_down;
            sum.duration_s += cost.duration_s;
            if let Some(joules) = connection.phase_j(phase) {
                *self.phases_j[phase].get_or_insert(0.0) += joules;
            }
        }
        let (sum, layers) = (&mut self.layers, &connection.layers);
        sum.link += layers.link;
        sum.ip += layers.ip;
        sum.transport += layers.transport;
        sum.retransmitted += layers.retransmitted;
        match layers.security {
            Some(security) => {
                *sum.security.get_or_insert(0) += security;
                sum.application += layers.application;
                self.layers_basis = self.layers_basis.or(basis(connection, "layers.security"));
            }
            None => self.unknown += layers.application,
        }
        if let Some(cleartext) =
            connection.cleartext_bytes.filter(|_| connection.security != Security::None)
        {
            self.secured = (self.secured.0 + connection.bytes(), self.secured.1 + cleartext);
        }
        self.phases_basis = self.phases_basis.or(basis(connection, "phases"));
        self.energy_basis = self.energy_basis.or(connection.energy_basis());
    }

    fn bytes(&self) -> u64 {
        Phase::ALL.iter().map(|phase| self.phases[*phase].bytes()).sum()
    }

    fn energy_j(&self) -> Option<f64> {
        Phase::ALL.iter().map(|phase| self.phases_j[*phase]).sum()
    }
}

impl Overview {
    pub fn new(with_ladders: bool) -> Self {
        Self { with_ladders, ..Self::default() }
    }

    pub fn add(&mut self, connection: &Priced) {
        self.totals.add(connection);
        self.handshakes.add(connection);
        self.pauses.extend(connection.opening_pause);
        if let Some(waits) = connection.waits {
            *self.waits.get_or_insert_default() += waits;
        }
        let mut name = connection.server_name().into_owned();
        if self.servers.len() >= MAX_SERVERS && !self.servers.contains_key(&name) {
            name = "(others)".into();
        } else if connection.sni.is_none() && connection.server.port >= FIRST_EPHEMERAL_PORT {
            // A peer that calls from ever new ports is still one peer.
            name = connection.server.host().to_string();
        }
        let server = self.servers.entry(name).or_default();
        server.totals.add(connection);
        server.full += u64::from(connection.resumed == Some(false));
        server.resumed += u64::from(connection.resumed == Some(true));
        if server.security.is_empty() || connection.version.is_some() {
            server.security = security_name(connection);
        }
        if self.kept.len() < FEW
            || (self.with_ladders && connection.handshake.is_some() && self.kept.len() < MAX_KEPT)
        {
            self.kept.push(connection.clone());
        }
    }

    pub fn page(
        &self,
        name: &str,
        summary: &Summary,
        energy: Option<&Energy>,
        pictures: &[Picture],
    ) -> Page {
        let counts = [
            show::counted(summary.all.frames, "packet"),
            show::bytes(summary.all.bytes),
            show::seconds(summary.duration_s),
            show::counted(self.totals.connections, "connection"),
        ];
        let mut page = Page::new(format!("{name}: {}", counts.join(", ")));
        page.lead(self.answer());
        self.breakdown(&mut page, summary, energy);
        self.findings(&mut page, summary);
        if let Some(energy) = energy {
            energy_notes(&mut page, energy);
        }
        crate::power::add_pictures(&mut page, pictures);
        let is_few = self.totals.connections as usize <= FEW;
        if !is_few {
            self.by_server(&mut page);
        }
        for connection in self
            .kept
            .iter()
            .filter(|connection| is_few || (self.with_ladders && connection.handshake.is_some()))
        {
            detail::connection(
                &mut page,
                connection,
                connection.price.as_ref(),
                self.with_ladders,
                false,
            );
        }
        let mut legend = vec!["~ inferred from sizes and times, not seen directly"];
        legend.extend(self.totals.energy_basis.map(|_| "* modelled from the device's profile"));
        legend.extend(
            (!self.with_ladders && self.handshakes.typical(false).is_some())
                .then_some("--ladder shows each handshake's messages"),
        );
        page.paragraph(legend.join("; ") + ".");
        page
    }

    fn answer(&self) -> String {
        let Totals { secured: (secured, cleartext), unknown, .. } = self.totals;
        let (all, mut sentences) = (self.totals.bytes(), Vec::new());
        if secured > 0 {
            let added = secured - cleartext;
            let (share, more) = (
                show::share(added as f64, all as f64),
                show::share(added as f64, cleartext as f64),
            );
            let time = show::seconds(self.totals.phases.handshake.duration_s);
            sentences.push(format!(
                "Security added {}~ ({share} of all bytes) and {time} of handshakes.",
                show::bytes(added)
            ));
            sentences.push(format!(
                "That is {more} more than the {}~ that the same payload takes in the clear.",
                show::bytes(cleartext)
            ));
        }
        if unknown > 0 && (secured == 0 || unknown > all / 1000) {
            sentences.push(format!("{} of payload is in a protocol that wiretoll does not know: its security cost is unknown, not zero.", show::bytes(unknown)));
        }
        match (sentences.is_empty(), all) {
            (true, 0) => "It holds no connection.".into(),
            (true, _) => "Nothing here is secured, so security costs nothing.".into(),
            _ => sentences.join(" "),
        }
    }

    /// Phases on the left and layers on the right, so that both fit the first screen.
    fn breakdown(&self, page: &mut Page, summary: &Summary, energy: Option<&Energy>) {
        let (totals, all) = (&self.totals, summary.all.bytes as f64);
        let sized = |bytes: u64, basis| {
            [
                Cell::of(Dimension::Size, bytes as f64).marked(basis),
                Cell::figure(show::share(bytes as f64, all), bytes as f64),
            ]
        };
        let joules =
            |joules: Option<f64>| Cell::of(Dimension::Energy, joules).marked(totals.energy_basis);
        let mut left: Vec<Vec<Cell>> = Vec::new();
        for phase in Phase::ALL {
            let (cost, basis) =
                (&totals.phases[phase], totals.phases_basis.filter(|_| phase != Phase::Connect));
            left.push(
                [
                    [phase.name().into()].to_vec(),
                    sized(cost.bytes(), basis).into(),
                    vec![
                        Cell::of(Dimension::Time, cost.duration_s).marked(basis),
                        joules(totals.phases_j[phase]),
                    ],
                ]
                .concat(),
            );
        }
        if summary.other_bytes() > 0 {
            left.push(
                [
                    vec!["other frames".into()],
                    sized(summary.other_bytes(), None).into(),
                    vec![Cell::default(), joules(energy.map(|energy| energy.other_j))],
                ]
                .concat(),
            );
        }
        for (name, part) in energy
            .into_iter()
            .flat_map(|energy| [("start-up", energy.startup_j), ("radio tail", energy.tail_j)])
        {
            left.push(vec![
                name.into(),
                Cell::default(),
                Cell::default(),
                Cell::default(),
                joules(Some(part)),
            ]);
        }
        let layers = &totals.layers;
        let right = [
            ("application", layers.application, totals.layers_basis),
            ("security", layers.security.unwrap_or(0), totals.layers_basis),
            ("unknown payload", totals.unknown, None),
            ("headers", layers.link + layers.ip + layers.transport, None),
            ("retransmitted", layers.retransmitted, None),
        ];
        let mut right =
            right.into_iter().filter(|layer| layer.1 > 0).map(|(name, bytes, basis)| {
                [vec![format!("   {name}").into()], sized(bytes, basis).into()].concat()
            });
        let mut table = Table::new([
            "phase",
            "bytes",
            "share",
            if totals.connections > 1 { "time, summed" } else { "time" },
            "energy",
            "   layer",
            "bytes",
            "share",
        ]);
        left.into_iter()
            .for_each(|cells| table.row(cells.into_iter().chain(right.next().unwrap_or_default())));
        page.table(table);
    }

    fn findings(&self, page: &mut Page, summary: &Summary) {
        let typical = |resumed, name: &str| {
            let (count, [bytes, time, trips]) = self.handshakes.typical(resumed)?;
            let mark: String = self.totals.phases_basis.map(Basis::mark).into_iter().collect();
            let median = if count > 1 { "median " } else { "" };
            Some(format!(
                "{} {name} ({median}{} B{mark}, {}, {})",
                show::grouped(count),
                show::grouped(bytes.round() as u64),
                show::seconds(time),
                show::counted(trips.round() as u64, "round trip")
            ))
        };
        let unfinished = (self.handshakes.unfinished > 0)
            .then(|| format!("{} unanswered or failed", show::grouped(self.handshakes.unfinished)));
        let kinds: Vec<_> = [typical(false, "full"), typical(true, "resumed"), unfinished]
            .into_iter()
            .flatten()
            .collect();
        if !kinds.is_empty() {
            page.note(format!("Handshakes: {}.", kinds.join("; ")));
        }
        let repeats = self.handshakes.repeats();
        if !repeats.is_empty() {
            let count = |cause| repeats.iter().filter(|repeat| repeat.0 == cause).count();
            let (unoffered, refused, raced) =
                (count(Repeat::NotOffered), count(Repeat::Refused), count(Repeat::Raced));
            page.note(format!("Repeated full handshakes: {}, of which {unoffered} offered no session, {refused} were refused and {raced} raced in parallel.", repeats.len()));
        }
        if let Some(Waits { client_s, server_s, network_s }) = self.waits {
            let [device, server, network] = [client_s, server_s, network_s].map(show::seconds);
            page.note(format!("Waiting~: {device} for the device, {server} for servers, {network} for the network."));
        }
        for (side, who) in [(Side::Client, "the device"), (Side::Server, "the server")] {
            let mut pauses: Vec<_> = self
                .pauses
                .iter()
                .filter(|pause| pause.by == side)
                .map(|pause| pause.duration_s)
                .collect();
            pauses.sort_by(f64::total_cmp);
            if !pauses.is_empty() {
                page.note(format!(
                    "Opening pause~: {} opened with {} (median) of waiting on {who}.",
                    show::counted(pauses.len() as u64, "connection"),
                    format_args!("{:.1} s", quantile(&pauses, 0.5))
                ));
            }
        }
        let count = |causes: &[Cause]| {
            causes
                .iter()
                .filter_map(|cause| summary.bursts.get(cause))
                .map(|tally| tally.count)
                .sum::<u64>()
        };
        let (all, upkeep) = (count(&Cause::ALL), count(&[Cause::KeepAlive, Cause::Arp]));
        if all > 1 {
            let name = |cause: Cause| {
                cause.name().replace('_', "-").replace("arp", "ARP").replace("dns", "DNS")
            };
            let causes: Vec<_> = summary
                .bursts
                .iter()
                .map(|(cause, tally)| format!("{} {}", show::grouped(tally.count), name(*cause)))
                .collect();
            let upkeep = if upkeep > 0 {
                format!(
                    " {} of {} are only keep-alives or ARP.",
                    show::grouped(upkeep),
                    show::grouped(all)
                )
            } else {
                String::new()
            };
            page.note(format!(
                "Bursts over {} apart, each waking a radio: {} ({}).{upkeep}",
                Dimension::Time.exact(BURST_GAP_S),
                show::grouped(all),
                causes.join(", ")
            ));
        }
    }

    fn by_server(&self, page: &mut Page) {
        let mut servers: Vec<_> = self.servers.iter().collect();
        let cost =
            |server: &Server| server.totals.energy_j().unwrap_or(server.totals.bytes() as f64);
        servers.sort_by(|a, b| cost(b.1).total_cmp(&cost(a.1)).then(a.0.cmp(b.0)));
        let mut table = Table::new([
            "server",
            "security",
            "connections",
            "full",
            "resumed",
            "bytes",
            "added~",
            "energy",
        ]);
        let shown = &servers[..servers.len().min(SHOWN_SERVERS)];
        for (name, Server { totals, security, full, resumed }) in shown {
            let count =
                |count: u64| Cell::of(Dimension::Count, (count > 0).then_some(count as f64));
            let added = if totals.secured.0 == 0 && totals.unknown > 0 {
                "unknown".into()
            } else {
                Cell::of(Dimension::Size, (totals.secured.0 - totals.secured.1) as f64)
            };
            let energy = Cell::of(Dimension::Energy, totals.energy_j()).marked(totals.energy_basis);
            table.row([
                (*name).into(),
                security.into(),
                count(totals.connections),
                count(*full),
                count(*resumed),
                Cell::of(Dimension::Size, totals.bytes() as f64),
                added,
                energy,
            ]);
        }
        let more = if servers.len() > shown.len() {
            format!(
                " ({} of {}; --csv has every connection)",
                shown.len(),
                show::grouped(servers.len() as u64)
            )
        } else {
            String::new()
        };
        page.heading(format!("Costliest servers{more}"));
        page.table(table);
        let bars = shown
            .iter()
            .map(|(_, server)| {
                Phase::ALL.map(|phase| server.totals.phases[phase].bytes() as f64).into()
            })
            .collect();
        let names: Vec<_> = shown.iter().map(|(name, _)| (*name).clone()).collect();
        let panel =
            Stacks { axis: Axis::new("bytes", Dimension::Size, self.totals.phases_basis), bars };
        page.plot(
            "servers",
            plot::stacked(
                "Bytes by server and phase",
                &names,
                &Phase::ALL.map(Phase::name),
                &[panel],
            ),
        );
    }
}

fn energy_notes(page: &mut Page, energy: &Energy) {
    let mark: String = energy.basis.get("net_j").map(|basis| basis.mark()).into_iter().collect();
    let device = energy.device.as_ref().map(|device| format!(" on {device}")).unwrap_or_default();
    let battery = energy
        .battery_percent
        .map(|percent| format!(", {}{mark} of the battery", Dimension::Percent.show(percent)))
        .unwrap_or_default();
    let idle = energy.idle_w.map(|idle| format!(" of {}", show::watts(idle))).unwrap_or_default();
    page.note(format!(
        "Energy{device}: {}{mark} above the idle draw{idle}{battery}.",
        show::joules(energy.net_j)
    ));
    if let Some((alignment, offset)) = energy.alignment.as_ref().zip(energy.offset_s) {
        let facts = [
            Some(if alignment.method == "given" {
                "as given".into()
            } else {
                format!("by {}", alignment.method.replace('_', " "))
            }),
            alignment.uncertainty_s.map(|slack| format!("within {}", show::seconds(slack))),
            alignment.score.map(|score| format!("score {score:.2}")),
            alignment.drift_ppm.map(|drift| format!("clock drift {drift:+.1} ppm")),
        ];
        page.note(format!(
            "The first packet is at {offset:.4} s in the trace ({}).",
            facts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        ));
    }
    crate::caveats::add_profile_caveats(page, &energy.extrapolated, &energy.assumptions);
}
