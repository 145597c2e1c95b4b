//! What else to simulate once the options are ranked: other intervals, and other conditions.

use wiretoll_device::Coverage;
use wiretoll_study::{Alternative, PlanAnswer, PlanOption};
use wiretoll_units::show::Dimension;

const MINUTE_S: f64 = 60.0;
const HOUR_S: f64 = 3600.0;
const USUAL_INTERVALS_S: [f64; 8] = [
    10.0,
    MINUTE_S,
    5.0 * MINUTE_S,
    15.0 * MINUTE_S,
    HOUR_S,
    6.0 * HOUR_S,
    24.0 * HOUR_S,
    7.0 * 24.0 * HOUR_S,
];
/// The usual intervals that are shown on each side of the plan's own.
const INTERVALS_EACH_SIDE: usize = 3;
/// One that is nearer to the plan's own than this factor adds nothing.
const LEAST_STEP: f64 = 1.5;
const MOST_CURVES: usize = 3;
/// The shortest that is common for UDP.
const SHORT_NAT_TIMEOUT_S: f64 = 30.0;
const SOME_LOSS: &str = "5%";

pub struct Condition {
    pub title: String,
    pub flags: Vec<String>,
}

/// The other intervals at which to show a life, from the shortest.
pub fn intervals_s(own_s: f64) -> Vec<f64> {
    let shorter = USUAL_INTERVALS_S.into_iter().rev().filter(|it| it * LEAST_STEP <= own_s);
    let longer = USUAL_INTERVALS_S.into_iter().filter(|it| *it >= own_s * LEAST_STEP);
    // Reports that are seconds apart are another kind of product.
    let shorter = shorter.filter(|it| *it >= MINUTE_S || own_s < 5.0 * MINUTE_S);
    let mut all: Vec<_> = shorter.take(INTERVALS_EACH_SIDE).collect();
    all.reverse();
    all.extend(longer.take(INTERVALS_EACH_SIDE));
    all
}

/// The pick or the nearest option, and then the best protected one of each other protocol.
pub fn curves(answer: &PlanAnswer) -> Vec<&PlanOption> {
    let mut chosen = Vec::from_iter(answer.favourite());
    for option in &answer.options {
        let is_new = chosen.iter().all(|known| known.params.protocol != option.params.protocol);
        if is_new && option.protects.encrypted && option.life.battery_days.is_some() {
            chosen.push(option);
        }
    }
    chosen.truncate(MOST_CURVES);
    chosen
}

/// What may well be otherwise in the field than the plan says.
pub fn conditions(option: &Alternative) -> Vec<Condition> {
    let spec = &option.variant.spec;
    let mut conditions = Vec::new();
    let mut add = |title: &str, flag: &str| {
        conditions.push(Condition { title: title.into(), flags: vec![flag.into()] });
    };
    let network = spec.device.as_ref().map(|device| device.in_force.clone()).unwrap_or_default();
    if network.coverage == Some(Coverage::Good) {
        add("In fair coverage", "network.coverage=fair");
    }
    if matches!(network.coverage, Some(Coverage::Good | Coverage::Fair)) {
        add("In poor coverage, at the cell's edge", "network.coverage=edge");
    }
    match network.rai {
        Some(true) => add("Without release assistance (RAI)", "network.rai=false"),
        Some(false) => add("With release assistance (RAI)", "network.rai=true"),
        None => {}
    }
    if option.powers_down() && network.join == Some(wiretoll_device::Join::Stored) {
        add("Scanning for the access point each time", "network.join=scan");
    }
    let timeout_s = spec.route.nat_timeout_s.map_or(SHORT_NAT_TIMEOUT_S, |own_s| own_s / 2.0);
    let timeout = Dimension::Time.exact(timeout_s);
    add(&format!("Behind a NAT that forgets after {timeout}"), &format!("nat_timeout={timeout}"));
    if spec.route.link.loss == 0.0 {
        add(&format!("With {SOME_LOSS} of the frames lost"), &format!("loss={SOME_LOSS}"));
    }
    conditions
}
