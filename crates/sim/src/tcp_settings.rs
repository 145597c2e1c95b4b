//! Whose TCP each end has.

use std::time::Duration;

use wiretoll_device::{Profile, Tcp, TcpKind};
use wiretoll_stacks::{Role, Trial};
use wiretoll_study::Faults;
use wiretoll_tcp::{Settings, Timeout};

/// Linux's, but for what the client's profile says, and then the study.
pub fn tcp_settings(role: Role, trial: &Trial, profile: Option<&Profile>) -> Settings {
    let route = &trial.route;
    let mut settings = Settings::linux(route.link.mtu);
    if role == Role::Client {
        if let Some(profile) = profile {
            take_profile(&mut settings, &profile.tcp);
        }
        settings.mss = route.tcp.mss.or(settings.mss);
        settings.window = route.tcp.window.or(settings.window);
        take_faults(&mut settings, trial.work.faults());
    } else if let Some(timeout_s) = trial.work.faults().first_timeout_s {
        // A path that needs a long timer needs it at both ends.
        settings.first_timeout = settings.first_timeout.max(Duration::from_secs_f64(timeout_s));
    }
    if let Some(segments) = route.tcp.initial_window {
        settings.initial_window = segments;
    }
    settings
}

fn take_faults(settings: &mut Settings, faults: Faults) {
    settings.nagle = faults.nagle;
    if let Some(timeout_s) = faults.first_timeout_s {
        settings.first_timeout = Duration::from_secs_f64(timeout_s);
    }
    if faults.fixed_timeout {
        settings.timeout = Timeout::Fixed;
    }
}

fn take_profile(settings: &mut Settings, tcp: &Tcp) {
    if tcp.kind == TcpKind::Small {
        *settings = Settings::small(settings.mtu);
    }
    if let Some(segments) = tcp.initial_window {
        settings.initial_window = segments.0;
    }
    settings.mss = tcp.mss.map(|bytes| bytes.0 as u32);
    settings.window = tcp.window.map(|bytes| bytes.0 as u32);
    if let Some(delay) = tcp.delayed_ack {
        settings.delayed_ack = Duration::from_secs_f64(delay.0);
    }
    if let Some(timeout) = tcp.first_timeout {
        settings.first_timeout = Duration::from_secs_f64(timeout.0);
    }
    if let Some(timeout) = tcp.shortest_timeout {
        settings.shortest_timeout = Duration::from_secs_f64(timeout.0);
    }
    if let Some(timestamps) = tcp.timestamps {
        settings.timestamps = timestamps;
    }
}
