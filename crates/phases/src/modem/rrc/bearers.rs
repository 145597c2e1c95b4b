//! The lists of radio bearers, which stand before MAC's configuration.

use super::per::Type::{Bits, Choice, List, OpenChoice, OpenSequence, Optional, Sequence, Values};
use super::per::{BOOLEAN, NULL, Type, integer};

const EPS_BEARER_ID: Type = integer(0, 15);
const BEARER_ID: Type = integer(1, 32);
const LOGICAL_CHANNEL_ID: Type = integer(3, 10);
const DISCARD_TIMER: Type = Values(8);
const MAX_CID: Type = integer(1, 16_383);

pub const SIGNALLING_BEARERS: Type = List(1, 2, &SIGNALLING_BEARER);
pub const DATA_BEARERS: Type = List(1, 11, &DATA_BEARER);
pub const RELEASED_BEARERS: Type = List(1, 11, &BEARER_ID);

const SIGNALLING_BEARER: Type = OpenSequence(&[
    integer(1, 2), // srb-Identity
    Optional(&Choice(&[RLC_CONFIG, NULL])),
    Optional(&Choice(&[LOGICAL_CHANNEL_CONFIG, NULL])),
]);
const DATA_BEARER: Type = OpenSequence(&[
    Optional(&EPS_BEARER_ID),
    BEARER_ID,
    Optional(&PDCP_CONFIG),
    Optional(&RLC_CONFIG),
    Optional(&LOGICAL_CHANNEL_ID),
    Optional(&LOGICAL_CHANNEL_CONFIG),
]);

const PDCP_CONFIG: Type = OpenSequence(&[
    Optional(&DISCARD_TIMER),
    Optional(&BOOLEAN),   // rlc-AM
    Optional(&Values(2)), // rlc-UM
    Choice(&[NULL, ROHC]),
]);
/// It ends in a flag for each of its profiles.
const ROHC: Type = OpenSequence(&[Optional(&MAX_CID), Bits(9)]);

const RLC_CONFIG: Type = OpenChoice(&[
    Sequence(&[UL_AM_RLC, DL_AM_RLC]),
    Sequence(&[UL_UM_RLC, DL_UM_RLC]),
    UL_UM_RLC,
    DL_UM_RLC,
]);
const UL_AM_RLC: Type = Sequence(&[
    Values(64), // t-PollRetransmit
    Values(8),  // pollPDU
    Values(16), // pollByte
    Values(8),  // maxRetxThreshold
]);
const DL_AM_RLC: Type = Sequence(&[T_REORDERING, T_STATUS_PROHIBIT]);
const UL_UM_RLC: Type = SN_FIELD_LENGTH;
const DL_UM_RLC: Type = Sequence(&[SN_FIELD_LENGTH, T_REORDERING]);
const SN_FIELD_LENGTH: Type = Values(2);
const T_REORDERING: Type = Values(32);
const T_STATUS_PROHIBIT: Type = Values(64);

const LOGICAL_CHANNEL_CONFIG: Type = OpenSequence(&[Optional(&UL_SPECIFIC_PARAMETERS)]);
const UL_SPECIFIC_PARAMETERS: Type = Sequence(&[
    integer(1, 16),           // priority
    Values(16),               // prioritisedBitRate
    Values(8),                // bucketSizeDuration
    Optional(&integer(0, 3)), // logicalChannelGroup
]);

pub const NB_SIGNALLING_BEARERS: Type = List(1, 1, &NB_SIGNALLING_BEARER);
pub const NB_DATA_BEARERS: Type = List(1, 2, &NB_DATA_BEARER);
pub const NB_RELEASED_BEARERS: Type = List(1, 2, &BEARER_ID);

const NB_SIGNALLING_BEARER: Type = OpenSequence(&[
    Optional(&Choice(&[NB_RLC_CONFIG, NULL])),
    Optional(&Choice(&[NB_LOGICAL_CHANNEL_CONFIG, NULL])),
]);
const NB_DATA_BEARER: Type = OpenSequence(&[
    Optional(&EPS_BEARER_ID),
    BEARER_ID,
    Optional(&NB_PDCP_CONFIG),
    Optional(&NB_RLC_CONFIG),
    Optional(&LOGICAL_CHANNEL_ID),
    Optional(&NB_LOGICAL_CHANNEL_CONFIG),
]);
const NB_PDCP_CONFIG: Type = OpenSequence(&[Optional(&DISCARD_TIMER), Choice(&[NULL, NB_ROHC])]);
const NB_ROHC: Type = OpenSequence(&[Optional(&MAX_CID), Bits(7)]);
const NB_RLC_CONFIG: Type = OpenChoice(&[Sequence(&[
    Values(16),                   // t-PollRetransmit
    Values(8),                    // maxRetxThreshold
    Sequence(&[Optional(&NULL)]), // enableStatusReportSN-Gap
])]);
const NB_LOGICAL_CHANNEL_CONFIG: Type = OpenSequence(&[
    Optional(&integer(1, 16)), // priority
    Optional(&BOOLEAN),        // logicalChannelSR-Prohibit
]);
