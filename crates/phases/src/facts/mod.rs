//! What the analyser hands back.

mod connection;
mod doubt;
mod handshake;
mod negotiated;
mod phase;
mod refusal;

pub use connection::{
    Connection, Cost, Layers, Mark, Pause, RecordTally, Silence, Span, TransportKind, spans_between,
};
pub use doubt::Doubt;
pub(crate) use doubt::Doubts;
pub use handshake::{Certificate, Handshake, Message, MessageType, Work};
pub use negotiated::{CipherSuite, EspCipher, EspHash, EspSuite, IkeGroup, KeyGroup};
pub use phase::{PerPhase, PerSide, Phase, Side, Waits};
pub use refusal::{Refusal, Refused};
