//! `MeasConfig`, in which a reconfiguration says which cells to measure and when to report.

use super::per::Type::{
    Bits, Choice, List, OpenChoice, OpenSequence, OpenValues, Optional, Sequence, Values,
};
use super::per::{BOOLEAN, NULL, Type, integer};

pub const MEAS_CONFIG: Type = OpenSequence(&[
    Optional(&IDS), // measObjectToRemoveList
    Optional(&List(1, 32, &Sequence(&[ID, OBJECT]))),
    Optional(&IDS), // reportConfigToRemoveList
    Optional(&List(1, 32, &Sequence(&[ID, REPORT]))),
    Optional(&IDS),                                   // measIdToRemoveList
    Optional(&List(1, 32, &Sequence(&[ID, ID, ID]))), // measIdToAddModList
    Optional(&QUANTITY_CONFIG),
    Optional(&GAP_CONFIG),
    Optional(&RSRP), // s-Measure
    Optional(&PRE_REGISTRATION_INFO),
    Optional(&SPEED_STATE_PARAMETERS),
]);

/// Of an object, a report, a measurement or a cell in a list.
const ID: Type = integer(1, 32);
const IDS: Type = List(1, 32, &ID);
const RSRP: Type = integer(0, 97);

const OBJECT: Type = OpenChoice(&[EUTRA_OBJECT, UTRA_OBJECT, GERAN_OBJECT, CDMA_OBJECT]);
const OFFSET_BETWEEN_SYSTEMS: Type = integer(-15, 15);

const EUTRA_OBJECT: Type = OpenSequence(&[
    integer(0, 65_535), // carrierFreq
    Values(6),          // allowedMeasBandwidth
    BOOLEAN,            // presenceAntennaPort1
    Bits(2),            // neighCellConfig
    Optional(&EUTRA_OFFSET),
    Optional(&IDS), // cellsToRemoveList
    Optional(&List(1, 32, &Sequence(&[ID, EUTRA_CELL, EUTRA_OFFSET]))),
    Optional(&IDS), // excludedCellsToRemoveList
    Optional(&List(1, 32, &Sequence(&[ID, EUTRA_CELL_RANGE]))),
    Optional(&EUTRA_CELL), // cellForWhichToReportCGI
]);
const EUTRA_OFFSET: Type = Values(31);
const EUTRA_CELL: Type = integer(0, 503);
const EUTRA_CELL_RANGE: Type = Sequence(&[EUTRA_CELL, Optional(&Values(16))]);

const UTRA_OBJECT: Type = OpenSequence(&[
    integer(0, 16_383), // carrierFreq
    Optional(&OFFSET_BETWEEN_SYSTEMS),
    Optional(&IDS), // cellsToRemoveList
    Optional(&Choice(&[
        List(1, 32, &Sequence(&[ID, UTRA_FDD_CELL])),
        List(1, 32, &Sequence(&[ID, UTRA_TDD_CELL])),
    ])),
    Optional(&Choice(&[UTRA_FDD_CELL, UTRA_TDD_CELL])), // cellForWhichToReportCGI
]);
const UTRA_FDD_CELL: Type = integer(0, 511);
const UTRA_TDD_CELL: Type = integer(0, 127);

const GERAN_OBJECT: Type = OpenSequence(&[
    GERAN_ARFCN,
    Values(2), // bandIndicator
    GERAN_FOLLOWING_ARFCNS,
    Optional(&OFFSET_BETWEEN_SYSTEMS),
    Optional(&Bits(8)), // ncc-Permitted
    Optional(&Bits(6)), // cellForWhichToReportCGI
]);
const GERAN_ARFCN: Type = integer(0, 1023);
const GERAN_FOLLOWING_ARFCNS: Type = Choice(&[
    List(0, 31, &GERAN_ARFCN),
    Sequence(&[integer(1, 8), integer(0, 31)]), // equallySpacedARFCNs
    List(1, 16, &Bits(8)),                      // variableBitMapOfARFCNs
]);

const CDMA_OBJECT: Type = OpenSequence(&[
    Values(2),                 // cdma2000-Type
    OpenValues(32),            // bandClass
    integer(0, 2047),          // arfcn
    Optional(&integer(0, 15)), // searchWindowSize
    Optional(&OFFSET_BETWEEN_SYSTEMS),
    Optional(&IDS), // cellsToRemoveList
    Optional(&List(1, 32, &Sequence(&[ID, CDMA_CELL]))),
    Optional(&CDMA_CELL), // cellForWhichToReportCGI
]);
const CDMA_CELL: Type = integer(0, 511);

const REPORT: Type = Choice(&[EUTRA_REPORT, OTHER_SYSTEMS_REPORT]);
const HYSTERESIS: Type = integer(0, 30);
const TIME_TO_TRIGGER: Type = Values(16);
/// `maxReportCells`, `reportInterval` and `reportAmount`.
const REPORT_LIMITS: Type = Sequence(&[integer(1, 8), Values(16), Values(8)]);

const EUTRA_REPORT: Type = OpenSequence(&[
    Choice(&[Sequence(&[EUTRA_EVENT, HYSTERESIS, TIME_TO_TRIGGER]), Values(2)]), // triggerType
    Values(2),                                                                   // triggerQuantity
    Values(2),                                                                   // reportQuantity
    REPORT_LIMITS,
]);
/// A1 to A5.
const EUTRA_EVENT: Type = OpenChoice(&[
    EUTRA_THRESHOLD,
    EUTRA_THRESHOLD,
    Sequence(&[integer(-30, 30), BOOLEAN]),
    EUTRA_THRESHOLD,
    Sequence(&[EUTRA_THRESHOLD, EUTRA_THRESHOLD]),
]);
const EUTRA_THRESHOLD: Type = Choice(&[RSRP, integer(0, 34)]);

const OTHER_SYSTEMS_REPORT: Type = OpenSequence(&[
    Choice(&[Sequence(&[OTHER_EVENT, HYSTERESIS, TIME_TO_TRIGGER]), Values(3)]), // triggerType
    REPORT_LIMITS,
]);
/// B1 and B2.
const OTHER_EVENT: Type =
    OpenChoice(&[OTHER_THRESHOLD, Sequence(&[EUTRA_THRESHOLD, OTHER_THRESHOLD])]);
/// For UTRA, GERAN or CDMA2000.
const OTHER_THRESHOLD: Type =
    Choice(&[Choice(&[integer(-5, 91), integer(0, 49)]), integer(0, 63), integer(0, 63)]);

const QUANTITY_CONFIG: Type = OpenSequence(&[
    Optional(&Sequence(&[Optional(&FILTER), Optional(&FILTER)])), // EUTRA
    Optional(&Sequence(&[Values(2), Optional(&FILTER)])),         // UTRA
    Optional(&Sequence(&[Optional(&FILTER)])),                    // GERAN
    Optional(&Values(2)),                                         // CDMA2000
]);
const FILTER: Type = OpenValues(16);

const GAP_CONFIG: Type = Choice(&[NULL, OpenChoice(&[integer(0, 39), integer(0, 79)])]);
const PRE_REGISTRATION_INFO: Type =
    Sequence(&[BOOLEAN, Optional(&ZONE_ID), Optional(&List(1, 2, &ZONE_ID))]);
const ZONE_ID: Type = integer(0, 255);
const SPEED_STATE_PARAMETERS: Type =
    Choice(&[NULL, Sequence(&[MOBILITY_STATE_PARAMETERS, SPEED_SCALE_FACTORS])]);
const MOBILITY_STATE_PARAMETERS: Type =
    Sequence(&[Values(8), Values(8), integer(1, 16), integer(1, 16)]);
const SPEED_SCALE_FACTORS: Type = Sequence(&[Values(4), Values(4)]);
