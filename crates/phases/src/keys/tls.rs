//! The SSLKEYLOGFILE format that browsers and TLS libraries write.

use foldhash::HashMap;

use super::lines::{LineError, read_lines};
use crate::Side;

/// A hello's random. The client's names its connection in a key log.
pub(crate) type Random = [u8; 32];

/// The outputs of SHA-256, SHA-384 and SHA-512.
const SECRET_LENS: [usize; 3] = [32, 48, 64];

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
pub struct KeyLog {
    secrets: HashMap<(Random, Purpose), Box<[u8]>>,
}

impl KeyLog {
    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty()
    }

    /// Adds every line that can be read, and returns the first few that cannot.
    pub fn add(&mut self, file: &[u8]) -> Vec<LineError> {
        read_lines(file, |c| c.is_whitespace() || c == '\0', |line| self.add_line(line))
    }

    fn add_line(&mut self, line: &str) -> Result<(), &'static str> {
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
            other if is_unused(other) => return Ok(()),
            _ => return Err("its label is not one of a TLS key log"),
        };
        let mut id = Random::default();
        hex::decode_to_slice(random, &mut id)
            .map_err(|_| "the client's random should be 64 hex digits")?;
        let secret = hex::decode(secret).unwrap_or_default();
        if !SECRET_LENS.contains(&secret.len()) {
            return Err("the secret should be 64 or 96 hex digits");
        }
        self.secrets.insert((id, purpose), secret.into());
        Ok(())
    }

    pub(crate) fn master(&self, random: &Random) -> Option<&[u8]> {
        self.secrets.get(&(*random, Purpose::Master)).map(AsRef::as_ref)
    }

    pub(crate) fn traffic(&self, random: &Random, side: Side, stage: Stage) -> Option<&[u8]> {
        self.secrets.get(&(*random, Purpose::Traffic(side, stage))).map(AsRef::as_ref)
    }
}

/// Exporter secrets, RSA premaster lines and the like are valid, and of no use here.
fn is_unused(label: &str) -> bool {
    label.contains("SECRET")
        || label.starts_with("ECH_")
        || label == "RSA"
        || label.starts_with("PMS_")
}
