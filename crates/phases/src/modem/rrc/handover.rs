//! `MobilityControlInfo`, which a reconfiguration has if it is a handover.

use super::per::Type::{Bits, Choice, OpenSequence, Optional, Sequence, Values};
use super::per::{BOOLEAN, NULL, Type, integer};

pub const MOBILITY_CONTROL_INFO: Type = OpenSequence(&[
    integer(0, 503), // targetPhysCellId
    Optional(&Sequence(&[ARFCN, Optional(&ARFCN)])),
    Optional(&Sequence(&[BANDWIDTH, Optional(&BANDWIDTH)])),
    Optional(&integer(1, 32)), // additionalSpectrumEmission
    Values(8),                 // t304
    Bits(16),                  // newUE-Identity
    RADIO_RESOURCE_CONFIG_COMMON,
    Optional(&RACH_CONFIG_DEDICATED),
]);
const ARFCN: Type = integer(0, 65_535);
const BANDWIDTH: Type = Values(16);
const RACH_CONFIG_DEDICATED: Type = Sequence(&[integer(0, 63), integer(0, 15)]);

const RADIO_RESOURCE_CONFIG_COMMON: Type = OpenSequence(&[
    Optional(&RACH_CONFIG_COMMON),
    PRACH_CONFIG,
    Optional(&PDSCH_CONFIG_COMMON),
    PUSCH_CONFIG_COMMON,
    Optional(&PHICH_CONFIG),
    Optional(&PUCCH_CONFIG_COMMON),
    Optional(&SOUNDING_CONFIG_COMMON),
    Optional(&UPLINK_POWER_CONTROL_COMMON),
    Optional(&Values(4)),        // antennaInfoCommon
    Optional(&integer(-30, 33)), // p-Max
    Optional(&TDD_CONFIG),
    Values(2), // ul-CyclicPrefixLength
]);

const RACH_CONFIG_COMMON: Type = OpenSequence(&[
    Sequence(&[Values(16), Optional(&PREAMBLES_GROUP_A)]), // preambleInfo
    Sequence(&[Values(4), Values(16)]),                    // powerRampingParameters
    Sequence(&[Values(11), Values(8), Values(8)]),         // ra-SupervisionInfo
    integer(1, 8),                                         // maxHARQ-Msg3Tx
]);
const PREAMBLES_GROUP_A: Type = OpenSequence(&[Values(15), Values(4), Values(8)]);

const PRACH_CONFIG: Type = Sequence(&[integer(0, 837), Optional(&PRACH_CONFIG_INFO)]);
const PRACH_CONFIG_INFO: Type =
    Sequence(&[integer(0, 63), BOOLEAN, integer(0, 15), integer(0, 94)]);
const PDSCH_CONFIG_COMMON: Type = Sequence(&[integer(-60, 50), integer(0, 3)]);
const PUSCH_CONFIG_COMMON: Type = Sequence(&[
    Sequence(&[integer(1, 4), Values(2), integer(0, 98), BOOLEAN]), // pusch-ConfigBasic
    Sequence(&[BOOLEAN, integer(0, 29), BOOLEAN, integer(0, 7)]),   // ul-ReferenceSignalsPUSCH
]);
const PHICH_CONFIG: Type = Sequence(&[Values(2), Values(4)]);
const PUCCH_CONFIG_COMMON: Type =
    Sequence(&[Values(3), integer(0, 98), integer(0, 7), integer(0, 2047)]);
const SOUNDING_CONFIG_COMMON: Type =
    Choice(&[NULL, Sequence(&[Values(8), Values(16), BOOLEAN, Optional(&NULL)])]);
const UPLINK_POWER_CONTROL_COMMON: Type = Sequence(&[
    integer(-126, 24),  // p0-NominalPUSCH
    Values(8),          // alpha
    integer(-127, -96), // p0-NominalPUCCH
    DELTA_F_LIST,
    integer(-1, 6), // deltaPreambleMsg3
]);
const DELTA_F_LIST: Type = Sequence(&[Values(3), Values(3), Values(4), Values(3), Values(3)]);
const TDD_CONFIG: Type = Sequence(&[Values(7), Values(9)]);
