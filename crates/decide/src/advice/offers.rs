//! What a cellular device may ask of its network and its server. To go without is no mistake.

use wiretoll_device::{Profile, Sleep, Stated};
use wiretoll_energy::{Priced, Spread, Timeline, radio_j};
use wiretoll_phases::{Mark, Phase, Security, Side};
use wiretoll_units::show::{self, counted};

use super::cure::Cure;
use super::evidence::Evidence;
use super::finding::{Finding, Who};
use super::recipe::{MOST_OCCURRENCES, Recipe, Shown};
use super::rules::{Rule, each_request};
use super::saving::Saving;
use super::settings::Subject;
use super::wording::servers;
use crate::stats::median;

/// A smaller share of the drain is not worth asking for.
const WORTHWHILE_SHARE: f64 = 0.1;
/// A study's pause, where the capture has one wake-up and no period is given.
const USUAL_PAUSE_S: f64 = 900.0;

pub const OFFERS: &[Rule] = &[Rule::One(rai), Rule::One(psm), Rule::One(connection_id)];

/// The times in which the radio stays connected.
struct Stays<'a> {
    like: &'a Priced,
    /// The first and the last frame of each.
    ends: Vec<[Mark; 2]>,
}

impl<'a> Stays<'a> {
    fn of(evidence: &Evidence<'a>, profile: &Profile) -> Option<Self> {
        let own = || evidence.connections.iter().filter(|each| evidence.is_own(each));
        let mut marks: Vec<Mark> = own().flat_map(|each| each.timeline.iter().copied()).collect();
        marks.sort_by(|a, b| a.at_s.total_cmp(&b.at_s));
        let tail_s = profile.behaviour().tail.time_s;
        let stays = marks.chunk_by(|a, b| b.at_s - a.at_s <= tail_s);
        let ends = stays.map(|stay| [stay[0], stay[stay.len() - 1]]).collect();
        Some(Self { like: own().max_by_key(|each| each.bytes())?, ends })
    }

    /// A study with as many wake-ups.
    fn recipe(&self, evidence: &Evidence, after: &str) -> Recipe {
        let count = self.ends.len().min(MOST_OCCURRENCES);
        let pauses = self.ends.array_windows().map(|[[_, last], [next, _]]| next.at_s - last.at_s);
        let pause_s = median(pauses).or(evidence.every_s).unwrap_or(USUAL_PAUSE_S);
        let before = format!(
            "{}\nrequests = {count}\ninterval = \"{pause_s:.1} s\"",
            each_request(self.like)
        );
        Recipe::new(self.like, &before, after).with_count(count).shown_in(Shown::Energy)
    }

    fn last_times_s(&self) -> impl Iterator<Item = f64> {
        self.ends.iter().map(|[_, last]| last.at_s)
    }
}

fn modem<'a>(evidence: &Evidence<'a>) -> Option<&'a Profile> {
    evidence.profile.filter(|profile| profile.radio.is_cellular())
}

/// `None` if the same packets would not cost clearly less under the changed keys.
fn saving_under(evidence: &Evidence, profile: &Profile, change: fn(&mut Stated)) -> Option<Saving> {
    let own = evidence.connections.iter().filter(|each| evidence.is_own(each));
    let timelines: Vec<_> = own.map(|each| Timeline::as_captured(each)).collect();
    let changed = |profile: &Profile| {
        let mut conditions = profile.conditions().clone();
        change(&mut conditions.stated);
        profile.under(conditions)
    };
    let floor_j = |profile: &Profile| profile.idle_w().unwrap_or(0.0) * evidence.period_s();
    let joules = |it: &Profile| radio_j(it, &timelines, evidence.others) + floor_j(it);
    let saved = Spread::of(profile, |profile| joules(profile) - joules(&changed(profile)));
    let floor_j = floor_j(profile) - floor_j(&changed(profile));
    let saving = Saving { floor_j, ..Saving::default() }.with_energy(saved.range());
    if evidence.share_of_drain(saving)? >= WORTHWHILE_SHARE { Some(saving) } else { None }
}

fn rai(evidence: &Evidence) -> Option<Finding> {
    // A meter's trace may show a device that has it already.
    let profile = modem(evidence).and(evidence.model())?;
    let saves = saving_under(evidence, profile, |stated| stated.rai = Some(true))?;
    let stays = Stays::of(evidence, profile)?;
    let message = format!(
        "After {}, the modem waits {} for its release, and nothing more comes. With release \
         assistance (RAI) it can leave at once. If it does so already, add --set network.rai=true.",
        counted(stays.ends.len() as u64, "exchange"),
        show::seconds(profile.behaviour().tail.time_s)
    );
    let tradeoff = "None in security. The network must support it, and a late answer costs a new \
                    connection.";
    let finding = Finding::new("rai", Who::Firmware, message, tradeoff, &[]);
    let recipe = stays.recipe(evidence, "network.rai = true");
    Some(finding.saving(saves, stays.ends.len()).seen_at(stays.last_times_s()).checked_by(recipe))
}

fn psm(evidence: &Evidence) -> Option<Finding> {
    let profile = modem(evidence).and(evidence.model())?;
    let stays = Stays::of(evidence, profile)?;
    if stays.ends.iter().any(|[first, _]| first.from == Side::Server) {
        return None;
    }
    let saves = saving_under(evidence, profile, |stated| {
        if stated.sleep == Some(Sleep::Edrx) {
            stated.sleep = Some(Sleep::Psm);
        }
        stated.active_time_s = Some(0.0);
    })?;
    let message = "The modem listens for paging between exchanges, but the server never speaks \
                   first. Ask for power saving mode (PSM) with an active time of 0 s.";
    let tradeoff = "None in security. The server can reach the device only while that is sending.";
    let finding = Finding::new("psm", Who::Firmware, message.into(), tradeoff, &[]);
    let after = "sleep = \"psm\"\nnetwork.active_time = \"0 s\"";
    let (recipe, count) = if saves.floor_j > 0.0 {
        // Paging that never stops costs by the time, so the study lasts as long as the drain does.
        let pauses = stays.ends.len().clamp(2, MOST_OCCURRENCES) - 1;
        let before = format!(
            "{}\nrequests = {}\ninterval = \"{:.1} s\"",
            each_request(stays.like),
            pauses + 1,
            evidence.period_s() / pauses as f64
        );
        (Recipe::new(stays.like, &before, after), 1)
    } else {
        (stays.recipe(evidence, after), stays.ends.len())
    };
    let finding = finding.saving(saves, count).seen_at(stays.last_times_s());
    Some(finding.checked_by(recipe.shown_in(Shown::TotalEnergy)))
}

/// One session with an id needs no keep-alives and no further handshakes.
fn connection_id(evidence: &Evidence) -> Option<Finding> {
    modem(evidence)?;
    let mut cure = Cure::default();
    let mut sessions: Vec<&Priced> = Vec::new();
    let mut pings_s = Vec::new();
    let mut handshakes_s = Vec::new();
    for (index, connection) in evidence.in_order() {
        let handshake = connection.handshake.as_ref();
        let lacks_id = handshake.is_some_and(|it| it.complete && !it.connection_id);
        if connection.security != Security::Dtls || !lacks_id {
            continue;
        }
        let is_same = |other: &&Priced| {
            other.server == connection.server && other.client.address == connection.client.address
        };
        let is_further = sessions.iter().any(is_same);
        if is_further {
            cure.remove_handshake(index);
            cure.time_s += connection.phases.handshake.duration_s;
            handshakes_s.push(connection.start_s);
        } else {
            sessions.push(connection);
        }
        for (frame, mark) in connection.timeline.iter().enumerate() {
            if mark.phase == Phase::Idle || (is_further && mark.phase != Phase::Data) {
                cure.remove(index, [frame]);
            }
            if mark.phase == Phase::Idle && mark.from == Side::Client {
                pings_s.push(mark.at_s);
            }
        }
    }
    let like = *sessions.first()?;
    let saves = cure.saving(evidence);
    if evidence.share_of_drain(saves)? < WORTHWHILE_SHARE {
        return None;
    }
    let message = format!(
        "DTLS with {} took {} and {}. With a connection id (RFC 9146), one session outlives every \
         change of port, and needs neither.",
        servers(sessions.iter().copied()),
        counted(pings_s.len() as u64, "keep-alive"),
        counted(handshakes_s.len() as u64, "further handshake")
    );
    let tradeoff = "The id links a device's addresses for an onlooker. Without keep-alives, the \
                    server cannot speak first.";
    let has_pings = pings_s.len() > handshakes_s.len();
    let times_s = if has_pings { pings_s } else { handshakes_s };
    let count = times_s.len().min(MOST_OCCURRENCES);
    let gaps_s = times_s.array_windows().map(|[time_s, next_s]| next_s - time_s);
    let period_s = median(gaps_s).unwrap_or(times_s.first()? - like.start_s).max(1.0);
    let habit = if has_pings {
        let pause_s = (count + 1) as f64 * period_s;
        format!("requests = 2\ninterval = \"{pause_s:.1} s\"\nkeep_alive = \"{period_s:.1} s\"")
    } else {
        format!("requests = {}\ninterval = \"{period_s:.1} s\"\nreconnect = true", count + 1)
    };
    let before = format!("{}\n{habit}", each_request(like));
    let after = "connection_id = true\nkeep_alive = \"none\"\nreconnect = false";
    let recipe = Recipe::new(like, &before, after).with_count(count).shown_in(Shown::Energy);
    let mut finding = Finding::new("connection-id", Who::Both, message, tradeoff, &[]);
    finding.subject = Subject::Dtls;
    Some(finding.saving(saves, times_s.len()).seen_at(times_s).checked_by(recipe))
}
