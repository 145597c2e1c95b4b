//! What a trial's record says of its device and its link.

use super::params::Params;
use super::record::Trial;
use crate::settings::{FIGURE, Fitted, Settings};

impl Trial {
    /// What its price depends on. Older records have only their `params` to tell that.
    pub fn settings(&self) -> Settings {
        if !self.stated.is_empty() {
            return self.stated.clone();
        }
        let Params { link, rate, rtt, device_keys, .. } = &self.params;
        let mut settings = Settings::default();
        for (key, value) in device_keys {
            if let Some(text) = value.as_str()
                && key.starts_with(FIGURE)
            {
                settings = settings.with(key, text);
            }
        }
        if let Some(link) = link {
            settings = settings.with("link", link);
        }
        let Params { rate_up, rate_down, .. } = self.params;
        for (key, rate) in [("rate", *rate), ("rate_up", rate_up), ("rate_down", rate_down)] {
            if let Some(rate_bps) = rate {
                settings = settings.with(key, &format!("{rate_bps} bit/s"));
            }
        }
        if *rtt > 0.0 {
            settings = settings.with("rtt", &format!("{rtt} s"));
        }
        settings
    }

    /// In place of any earlier device. The link in its `params` stays the one that it ran on.
    pub fn set_device(&mut self, name: &str, fitted: &Fitted) {
        self.params.set_device(&fitted.named(name));
        self.stated = fitted.settings.clone();
    }
}

impl Params {
    /// Whether `today`, the same keys of the same study, now gives another link. A trial on a real
    /// network had none.
    pub(super) fn ran_on_other_link(&self, today: &Self) -> bool {
        let rates = |it: &Self| [it.rate, it.rate_up, it.rate_down, it.phone_rate];
        let round_trips = |it: &Self| (it.rtt, it.phone_rtt);
        self.link.is_some()
            && (rates(self) != rates(today) || round_trips(self) != round_trips(today))
    }

    /// Whether `today` fills in another value for one of its radio's keys.
    pub(super) fn ran_on_other_network(&self, today: &Self) -> bool {
        self.device_keys
            .iter()
            .any(|(key, then)| today.device_keys.get(key).is_some_and(|now| now != then))
    }
}
