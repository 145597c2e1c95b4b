//! The SSLKEYLOGFILE format that browsers and TLS libraries write.

use foldhash::HashMap;

use crate::{LineError, Side};

/// Which of a TLS 1.3 side's keys protects a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Stage {
    Early,
    Handshake,
    Application,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Purpose {
    Master,
    Traffic(Side, Stage),
}

/// Secrets by the ClientHello's random.
#[derive(Clone, Default)]
pub struct KeyLog(HashMap<([u8; 32], Purpose), Box<[u8]>>);

impl KeyLog {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds every line that can be read, and returns the first few that cannot.
    pub fn add(&mut self, file: &[u8]) -> Vec<LineError> {
        let mut errors = Vec::new();
        for (index, line) in wiretoll_files::decode_text(file).lines().enumerate() {
            if let Err(reason) =
                self.add_line(line.trim_matches(|c: char| c.is_whitespace() || c == '\0'))
                && errors.len() < 3
            {
                errors.push(LineError { line: index + 1, reason: reason.into() });
            }
        }
        errors
    }

    fn add_line(&mut self, line: &str) -> Result<(), &'static str> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let [label, random, secret] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return Err("it should be a label, the client's random and a secret");
        };
        let purpose = match label.to_uppercase().as_str() {
            "CLIENT_RANDOM" => Purpose::Master,
            "CLIENT_EARLY_TRAFFIC_SECRET" => Purpose::Traffic(Side::Client, Stage::Early),
            "CLIENT_HANDSHAKE_TRAFFIC_SECRET" => Purpose::Traffic(Side::Client, Stage::Handshake),
            "SERVER_HANDSHAKE_TRAFFIC_SECRET" => Purpose::Traffic(Side::Server, Stage::Handshake),
            "CLIENT_TRAFFIC_SECRET_0" | "CLIENT_TRAFFIC_SECRET" => {
                Purpose::Traffic(Side::Client, Stage::Application)
            }
            "SERVER_TRAFFIC_SECRET_0" | "SERVER_TRAFFIC_SECRET" => {
                Purpose::Traffic(Side::Server, Stage::Application)
            }
            // Exporter secrets, RSA premaster lines and the like are valid, and of no use here.
            other
                if other.contains("SECRET")
                    || other.starts_with("ECH_")
                    || other == "RSA"
                    || other.starts_with("PMS_") =>
            {
                return Ok(());
            }
            _ => return Err("its label is not one of a TLS key log"),
        };
        let mut id = [0; 32];
        hex::decode_to_slice(random, &mut id)
            .map_err(|_| "the client's random should be 64 hex digits")?;
        let secret = hex::decode(secret).ok().filter(|secret| matches!(secret.len(), 32 | 48 | 64));
        self.0.insert(
            (id, purpose),
            secret.ok_or("the secret should be 64 or 96 hex digits")?.into(),
        );
        Ok(())
    }

    pub(crate) fn master(&self, random: &[u8; 32]) -> Option<&[u8]> {
        self.0.get(&(*random, Purpose::Master)).map(AsRef::as_ref)
    }

    pub(crate) fn traffic(&self, random: &[u8; 32], side: Side, stage: Stage) -> Option<&[u8]> {
        self.0.get(&(*random, Purpose::Traffic(side, stage))).map(AsRef::as_ref)
    }
}
