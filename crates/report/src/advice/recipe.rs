//! Writes the study that checks a finding: a connection like the captured one, before and after.

use std::collections::BTreeMap;
use std::path::Path;

use wiretoll_phases::{Connection, Encryption, Security, Side};
use wiretoll_study::{Credential, Study};

use super::Finding;

pub struct Recipe(Vec<String>);

impl Recipe {
    /// Takes over as much of the connection as the lab can run.
    pub fn like(connection: &Connection) -> Self {
        let is_upload = connection.phases.data.bytes_up > connection.phases.data.bytes_down;
        let mut recipe = Self(vec!["repeats = 5".into(), "rate = \"10 Mbit/s\"".into()]);
        let handshake = connection.handshake.as_ref();
        let chain: Vec<_> = handshake
            .iter()
            .flat_map(|handshake| &handshake.certificates)
            .filter(|certificate| certificate.from == Side::Server)
            .collect();
        let has_root = chain.iter().skip(1).any(|certificate| certificate.self_signed);
        let key = |key: Option<_>| key.map(|key| Credential::Key(key).to_string());
        let is_cbc = connection.cipher_suite.is_some_and(|suite| {
            suite.encryption() != Encryption::Gcm || connection.security == Security::Ipsec
        });
        let wishes = [
            ("workload", is_upload.then(|| "post".into())),
            ("size", Some(format!("{} B", connection.layers.application.min(200_000)))),
            (
                "rtt",
                connection
                    .rtt_s
                    .map(|rtt_s| format!("{:.0} ms", (rtt_s * 1e3).clamp(10.0, 2000.0))),
            ),
            (
                "protocol",
                (connection.security == Security::Quic).then(|| "http/3".into()).or((connection
                    .server
                    .port
                    % 1000
                    == 883)
                    .then(|| "mqtt".into())),
            ),
            ("security", Some(connection.security.name().replace("quic", "tls"))),
            ("version", connection.version.and_then(|version| version.number()).map(Into::into)),
            ("certificate", key(chain.first().and_then(|leaf| leaf.key))),
            (
                if connection.security == Security::Ipsec { "esp" } else { "cipher_suite" },
                connection.cipher_suite.filter(|_| is_cbc).map(|suite| suite.name().into()),
            ),
            ("issuer", key(chain.first().and_then(|leaf| leaf.signed_with))),
            ("group", connection.group.map(|group| group.name().into())),
            ("chain", chain.first().map(|_| (chain.len() - usize::from(has_root)).to_string())),
            ("send_root", has_root.then(|| "true".into())),
            ("mutual", connection.mutual.filter(|mutual| *mutual).map(|_| "true".into())),
        ];
        // Nothing that the capture chose freely is among these values.
        for (key, value) in wishes {
            recipe.0.extend(value.map(|value| format!("{key} = \"{value}\"")));
            if parse(&recipe.0.join("\n")).is_none() {
                recipe.0.pop();
            }
        }
        recipe
    }

    /// `before` is added to both cases, and `after` to the second.
    pub fn check(self, finding: Finding, before: &str, after: &str) -> Finding {
        let each = finding.saves.bytes / finding.count.max(1) as f64;
        let text = |without: &[&str]| {
            let lines = self.0.iter().map(String::as_str).chain(before.lines());
            let mut keys: BTreeMap<_, _> =
                lines.filter_map(|line| line.split_once(" = ")).collect();
            keys.retain(|key, _| !without.contains(key));
            let shared: String =
                keys.iter().map(|(key, value)| format!("{key} = {value}\n")).collect();
            format!(
                "# The estimate is {each:.0} bytes saved for each occurrence. Set link and device to your own.\nformat = 1\nname = \"{}\"\n\n{shared}\n\
                 [[case]]\nname = \"before\"\n\n[[case]]\nname = \"after\"\n{after}\n",
                finding.file_stem()
            )
        };
        let study = [
            &[][..],
            &["cipher_suite"],
            &["cipher_suite", "group"],
            &["cipher_suite", "group", "certificate", "issuer", "version", "protocol"],
        ]
        .into_iter()
        .map(text)
        .find(|text| parse(text).is_some());
        Finding { study, ..finding }
    }
}

fn parse(text: &str) -> Option<Study> {
    Study::parse(text, "", Path::new(""), &[]).ok()
}
