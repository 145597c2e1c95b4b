//! The settings that make a device behave as an option did.

use wiretoll_phases::Security;
use wiretoll_study::{Credential, Ike, Params, Resume};

use super::words::{device_key, interval, protocols};
use crate::page::{Cell, Table};

pub fn settings_table(params: &Params) -> Table {
    let settings = [
        ("Protocol", Some(protocols(params))),
        ("Messages", messages(params)),
        ("Cipher suite", params.cipher_suite.clone()),
        ("Key exchange", key_exchange(params)),
        ("Credentials", credentials(params)),
        ("ESP", esp(params)),
        ("TLS library", params.stack.clone()),
        ("Connection", connection(params)),
        ("Connection id", params.connection_id.map(connection_id)),
        ("Resumption", params.resume.map(resumption)),
        ("Keep-alive", keep_alive(params)),
        ("Sleep", sleep(params)),
        ("Release assistance (RAI)", device_key(params, "network.rai").map(rai)),
        ("Active time (T3324)", psm_timer(params, "network.active_time")),
        ("Periodic TAU (T3412)", psm_timer(params, "network.tau")),
        ("eDRX cycle", edrx(params)),
        ("Joining", joining(params)),
    ];
    let mut table = Table::new(["setting", "value"]);
    for (name, value) in settings {
        if let Some(value) = value {
            table.row([Cell::prose(name), Cell::prose(value)]);
        }
    }
    table
}

fn messages(params: &Params) -> Option<String> {
    if let Some(qos) = params.qos {
        return Some(format!("QoS {qos}"));
    }
    Some(if params.confirmable? { "Confirmable (CON)" } else { "Non-confirmable (NON)" }.into())
}

fn key_exchange(params: &Params) -> Option<String> {
    if params.group.is_none() && params.certificate == Some(Credential::Psk) {
        return Some("None: the session's keys come from the pre-shared key alone".into());
    }
    let group = params.group.clone()?;
    if params.security == Security::Oscore {
        return Some(format!("EDHOC with cipher suite 2, on {group}"));
    }
    Some(group)
}

fn credentials(params: &Params) -> Option<String> {
    if params.security == Security::Wireguard {
        return Some("A static X25519 key at each end, whose public half the other knows".into());
    }
    let whose = if params.mutual == Some(true) {
        "Certificates for the server and for each device"
    } else {
        "A certificate for the server, and none for the device"
    };
    let mut text = match params.certificate.as_ref()? {
        Credential::Psk => return Some("A pre-shared key (PSK) for each device".into()),
        _ if params.security == Security::Oscore => {
            return Some("A static P-256 key at each end, which the other knows by its kid".into());
        }
        other => format!("{whose}: {other}"),
    };
    if let (Some(issuer), Some(chain)) = (&params.issuer, params.chain) {
        text += &format!(", signed with {issuer}, in a chain of {chain}");
    }
    if params.send_root == Some(false) {
        text += ". The server does not send its root";
    }
    Some(text)
}

fn esp(params: &Params) -> Option<String> {
    let mut parts = vec![params.esp.clone()?];
    parts.extend(params.mode.map(|mode| format!("{} mode", mode.name())));
    if params.udp_encap == Some(true) {
        parts.push("in UDP".into());
    }
    parts.push(match params.ike.unwrap_or_default() {
        Ike::None => "with a standing key and no IKE".into(),
        version => format!("with keys from IKE{}", version.name()),
    });
    Some(parts.join(", "))
}

fn connection(params: &Params) -> Option<String> {
    let text = if params.reconnect? {
        "Close it after each report, and open a new one for the next"
    } else {
        "Keep it and its keys between reports, and so through sleep"
    };
    Some(text.into())
}

fn connection_id(is_on: bool) -> String {
    if is_on { "On (RFC 9146), at the server too" } else { "Off" }.into()
}

fn resumption(resume: Resume) -> String {
    let text = match resume {
        Resume::None => "None: a new connection makes a full handshake",
        Resume::Id => "By session id. Keep the session through sleep",
        Resume::Ticket => "By session ticket. Keep the ticket through sleep",
        Resume::ZeroRtt => "By ticket, with early data (0-RTT), which an attacker can replay",
    };
    text.into()
}

fn keep_alive(params: &Params) -> Option<String> {
    match params.keep_alive {
        Some(every_s) => Some(format!("After {} of silence", interval(every_s))),
        None if params.reconnect == Some(true) => None,
        None => Some("None".into()),
    }
}

fn sleep(params: &Params) -> Option<String> {
    let word = device_key(params, "sleep")?;
    let text = match word.as_str() {
        "psm" => "Power saving mode (PSM)",
        "edrx" => "Extended DRX (eDRX), without PSM",
        "off" => "Switch the modem off between reports",
        "light" => "Light sleep, staying associated",
        "modem" => "Modem sleep, staying associated",
        "deep" => "Deep sleep, booting and joining for each wake-up",
        other => other,
    };
    Some(text.into())
}

fn sleeps_in(params: &Params, word: &str) -> bool {
    device_key(params, "sleep").is_some_and(|sleep| sleep == word)
}

fn rai(flag: String) -> String {
    if flag == "true" { "On: ask for the release after the last packet" } else { "Off" }.into()
}

/// The network may grant another value than the device asks for.
fn psm_timer(params: &Params, key: &str) -> Option<String> {
    if !sleeps_in(params, "psm") {
        return None;
    }
    Some(format!("Ask for {}, and check what the network grants", device_key(params, key)?))
}

fn edrx(params: &Params) -> Option<String> {
    if sleeps_in(params, "edrx") { device_key(params, "network.edrx") } else { None }
}

fn joining(params: &Params) -> Option<String> {
    if !sleeps_in(params, "deep") {
        return None;
    }
    let finding = match device_key(params, "network.join")?.as_str() {
        "stored" => "Remember the channel and the access point",
        _ => "Scan for the access point",
    };
    let address = match device_key(params, "network.dhcp")?.as_str() {
        "true" => "ask for an address by DHCP",
        _ => "keep the address, without DHCP",
    };
    Some(format!("{finding}, and {address}"))
}
