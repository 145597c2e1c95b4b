//! Packets to connections, phases and handshake messages. Internal to wiretoll: this API may
//! change at any time.
//!
//! An [`Analyser`] is given frames and hands back finished [`Connection`]s. It does no I/O. The
//! rules that it applies are in `docs/phases.md`.
//!
//! A packet goes from `analyser` through `flows` to its `flow`. There one of the `protocols` reads
//! it and writes to the flow's `ledger`, which in the end yields the `facts`.

mod addresses;
mod algorithms;
mod analyser;
mod bursts;
mod clock;
mod dir;
mod ended;
mod facts;
mod findings;
mod flow;
mod flow_key;
mod flows;
mod keys;
mod ledger;
mod modem;
mod moves;
mod named;
mod options;
mod overflow;
mod owner;
mod prefetch;
mod protocols;
mod shared;
mod summary;
mod table;
mod time;

pub use algorithms::{
    Authentication, Cipher, Encryption, Exchange, Group, Key, Operation, ProtocolVersion, Signing,
    Suite,
};
pub use analyser::Analyser;
pub use bursts::{BURST_GAP_S, BurstTally, Cause};
pub use clock::ClockChanges;
use dir::Dir;
pub use ended::{Describer, Ended};
pub use facts::{
    Certificate, CipherSuite, Connection, Cost, Doubt, EspCipher, EspHash, EspSuite, Handshake,
    IkeGroup, KeyGroup, Layers, Mark, Message, MessageType, Pause, PerPhase, PerSide, Phase,
    RecordTally, Side, Silence, Span, TransportKind, Waits, Work, spans_between,
};
pub use facts::{Refusal, Refused};
pub use keys::{EspKeys, KeyLog, Keys, LineError};
pub use modem::{
    Drx, DrxChange, DrxState, DrxUnit, Grant, ModemPacket, RadioConnection, RadioEnding, RadioLog,
    RadioSource, RadioTechnology, RoundTrip,
};
pub use options::{Filter, Options};
pub use overflow::{Overflow, Shelved};
pub use owner::{Owner, Owners};
pub use protocols::{Application, Protocol, Security};
pub use summary::{OtherFrame, Summary, Tally};
pub use wiretoll_capture::{Address, Endpoint};
