//! Packets to connections, phases and handshake messages. Internal to wiretoll: this API may
//! change at any time.
//!
//! An [`Analyser`] is given frames and hands back finished [`Connection`]s. It does no I/O. The
//! rules that it applies are in `docs/phases.md`.

mod analyser;
#[path = "protocols/application.rs"]
mod application;
mod bursts;
#[path = "protocols/channel.rs"]
mod channel;
#[path = "protocols/cleartext.rs"]
mod cleartext;
#[path = "facts/connection.rs"]
mod connection;
#[path = "facts/doubt.rs"]
mod doubt;
mod ended;
mod findings;
mod flow;
#[path = "protocols/foreign.rs"]
mod foreign;
#[path = "facts/handshake.rs"]
mod handshake;
#[path = "ledger/open.rs"]
mod ledger;
#[path = "facts/negotiated.rs"]
mod negotiated;
mod options;
#[path = "algorithms/key.rs"]
mod primitive;
mod table;
#[path = "protocols/tcp/mod.rs"]
mod tcp;
#[path = "protocols/tls/mod.rs"]
mod tls;
#[path = "protocols/udp.rs"]
mod udp;

pub use analyser::{Analyser, OtherFrame, Summary, Tally};
pub use application::{Application, Protocol};
pub use bursts::{BURST_GAP_S, BurstTally, Cause};
pub use connection::{
    Connection, Cost, Layers, Mark, Pause, PerPhase, PerSide, Phase, RecordTally, Security, Side,
    Silence, Span, TransportKind, Waits, spans_between,
};
pub use doubt::Doubt;
pub use ended::{Describer, Ended};
pub use handshake::{Certificate, Handshake, Message, MessageType, Work};
pub use negotiated::{
    CipherSuite, Encryption, EspCipher, EspHash, EspSuite, IkeGroup, KeyGroup, ProtocolVersion,
};
pub use options::{Filter, Keys, LineError, Options};
pub use primitive::{Key, Operation};
pub use tls::{Authentication, Cipher, Exchange, Group, KeyLog, Suite};
pub use udp::EspKeys;
pub use wiretoll_capture::{Address, Endpoint};

/// One of a flow's two directions: 0 is that of its first packet. Which end is the client is only
/// settled when the flow ends.
type Dir = usize;
