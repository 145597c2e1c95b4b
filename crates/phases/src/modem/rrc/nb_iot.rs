//! RRC's messages on NB-IoT (6.7.2), as far as the PDCCH period in which its DRX is counted.

use wiretoll_capture::RrcChannel;

use super::bearers::{NB_DATA_BEARERS, NB_RELEASED_BEARERS, NB_SIGNALLING_BEARERS};
use super::per::Type::{Bits, Bytes, Choice, List, OpenSequence, Optional, Sequence, Values};
use super::per::{NULL, Reader, Type, integer};
use super::{Config, DrxConfig, Rrc, enter, subframes_s};
use crate::modem::facts::{Drx, DrxState, DrxUnit};

// In PDCCH periods.
const ON_DURATIONS: [u32; 7] = [1, 2, 3, 4, 8, 16, 32];
const INACTIVITY_TIMERS: [u32; 8] = [0, 1, 2, 3, 4, 8, 16, 32];
// In subframes.
const CYCLES: [u32; 12] = [256, 512, 1024, 1536, 2048, 3072, 4096, 4608, 6144, 7680, 8192, 9216];
const LATER_CYCLES: [u32; 4] = [1280, 2560, 5120, 10_240];
// A PDCCH period is the product of one of each, in subframes (TS 36.213, 16.6).
const REPETITIONS: [u32; 12] = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048];
const SPACINGS: [f64; 8] = [1.5, 2.0, 4.0, 8.0, 16.0, 32.0, 48.0, 64.0];

const NAS_MESSAGES: Type = List(1, 2, &Bytes);
const UL_SCH_CONFIG: Type = Sequence(&[Optional(&Values(8)), Values(8)]);
const DRX_RETRANSMISSION_TIMER: Type = Values(16);
const DRX_START_OFFSET: Type = integer(0, 255);
const DRX_UL_RETRANSMISSION_TIMER: Type = Values(17);
const TIME_ALIGNMENT_TIMER: Type = Values(8);
const LOGICAL_CHANNEL_SR_CONFIG: Type = Choice(&[NULL, Values(8)]);

const CARRIER_FREQ: Type = Sequence(&[integer(0, 262_143), Optional(&Values(21))]);
const DL_BITMAP: Type = Choice(&[Bits(10), Bits(40)]);
const DL_GAP_CONFIG: Type = Sequence(&[Values(4), Values(4), Values(4)]);
const INBAND_CARRIER_INFO: Type = Sequence(&[
    Optional(&Choice(&[integer(-55, 54), Values(2)])), // samePCI-Indicator
    Values(3),                                         // eutraControlRegionSize
]);
const DL_CARRIER_CONFIG: Type = OpenSequence(&[
    CARRIER_FREQ,
    Optional(&Choice(&[NULL, NULL, DL_BITMAP, NULL])),
    Optional(&Choice(&[NULL, NULL, DL_GAP_CONFIG, NULL])),
    Optional(&INBAND_CARRIER_INFO),
]);
const UL_CARRIER_CONFIG: Type = OpenSequence(&[Optional(&CARRIER_FREQ)]);
const CARRIER_CONFIG: Type = Sequence(&[DL_CARRIER_CONFIG, UL_CARRIER_CONFIG]);

/// The numbers are a message's place in its channel's list.
pub fn read(channel: RrcChannel, mut reader: Reader) -> Option<Rrc> {
    let is_of_later_release = reader.flag()?;
    let config = Config::or_unknown;
    match channel {
        _ if is_of_later_release => None,
        RrcChannel::CommonUp => match reader.index(4)? {
            1 | 2 => Some(Rrc::Request),
            _ => None,
        },
        RrcChannel::CommonDown => match reader.index(8)? {
            0 => Some(Rrc::Reestablishment(config(setup(reader)))),
            1 | 2 => Some(Rrc::Reject),
            3 => Some(Rrc::Setup(config(setup(reader)))),
            _ => None,
        },
        RrcChannel::DedicatedDown => match reader.index(8)? {
            1 => Some(Rrc::Reconfiguration(config(reconfiguration(reader)))),
            2 => Some(Rrc::Release),
            5 => Some(Rrc::Resume(config(resume(reader)))),
            _ => None,
        },
        RrcChannel::DedicatedUp | RrcChannel::Broadcast => None,
    }
}

/// A re-establishment starts in the same way.
fn setup(mut reader: Reader) -> Option<Config> {
    enter(&mut reader, 2)?;
    let [_has_late_extension, _has_extension] = reader.flags()?;
    radio_resources(reader)
}

fn resume(mut reader: Reader) -> Option<Config> {
    enter(&mut reader, 2)?;
    let [has_resources, ..] = reader.flags::<4>()?;
    if has_resources { radio_resources(reader) } else { Some(Config::default()) }
}

fn reconfiguration(mut reader: Reader) -> Option<Config> {
    enter(&mut reader, 2)?;
    let [has_nas, has_resources, ..] = reader.flags::<5>()?;
    if !has_resources {
        return Some(Config::default());
    }
    reader.skip_if(has_nas, &NAS_MESSAGES)?;
    radio_resources(reader)
}

/// `RadioResourceConfigDedicated-NB`.
fn radio_resources(mut reader: Reader) -> Option<Config> {
    let [_has_additions, has_signalling, has_data, has_released, has_mac, has_physical, _] =
        reader.flags()?;
    reader.skip_if(has_signalling, &NB_SIGNALLING_BEARERS)?;
    reader.skip_if(has_data, &NB_DATA_BEARERS)?;
    reader.skip_if(has_released, &NB_RELEASED_BEARERS)?;
    let mut config = Config::default();
    if has_mac {
        let is_default = reader.flag()?;
        if is_default {
            config.drx = DrxConfig::Default;
        } else {
            config = mac(&mut reader)?;
        }
    }
    if has_physical {
        config.pdcch_period_s = pdcch_period_s(reader);
    }
    Some(config)
}

/// `MAC-MainConfig-NB`.
fn mac(reader: &mut Reader) -> Option<Config> {
    const RAI: usize = 0;
    const LATER_CYCLE: usize = 1;
    let [has_additions, has_uplink, has_drx, has_requests] = reader.flags()?;
    reader.skip_if(has_uplink, &UL_SCH_CONFIG)?;
    let drx = if has_drx { Some(drx(reader)?) } else { None };
    reader.skip(&TIME_ALIGNMENT_TIMER)?;
    reader.skip_if(has_requests, &LOGICAL_CHANNEL_SR_CONFIG)?;

    let additions = if has_additions { reader.additions()? } else { Vec::new() };
    let addition = |index: usize| additions.get(index).copied().flatten();
    let mut allows_rai = false;
    if let Some(mut reader) = addition(RAI) {
        allows_rai = reader.flag()?;
    }
    let mut later_cycle_s = None;
    if let Some(mut reader) = addition(LATER_CYCLE)
        && reader.flag()?
    {
        later_cycle_s = Some(subframes_s(reader.pick(4, &LATER_CYCLES)?));
    }
    let drx = match drx {
        Some(drx) if drx.state == DrxState::On => {
            DrxConfig::Set(Drx { cycle_s: later_cycle_s.or(drx.cycle_s), ..drx })
        }
        Some(off) => DrxConfig::Set(off),
        None if later_cycle_s.is_some() => DrxConfig::Set(Drx::UNKNOWN),
        None => DrxConfig::Unchanged,
    };
    Some(Config { drx, allows_rai, pdcch_period_s: None })
}

/// `DRX-Config-NB`.
fn drx(reader: &mut Reader) -> Option<Drx> {
    let is_set_up = reader.flag()?;
    if !is_set_up {
        return Some(Drx::OFF);
    }
    let on = reader.pick(8, &ON_DURATIONS)?;
    let inactivity = reader.pick(8, &INACTIVITY_TIMERS)?;
    reader.skip(&DRX_RETRANSMISSION_TIMER)?;
    let cycle = reader.pick(16, &CYCLES)?;
    reader.skip(&DRX_START_OFFSET)?;
    reader.skip(&DRX_UL_RETRANSMISSION_TIMER)?;
    Some(Drx {
        state: DrxState::On,
        cycle_s: Some(subframes_s(cycle)),
        on_s: None,
        on_periods: Some(on),
        inactivity: Some(inactivity.into()),
        inactivity_unit: Some(DrxUnit::PdcchPeriods),
    })
}

/// From `PhysicalConfigDedicated-NB`.
fn pdcch_period_s(mut reader: Reader) -> Option<f64> {
    let [_has_additions, has_carrier, has_pdcch, ..] = reader.flags::<5>()?;
    if !has_pdcch {
        return None;
    }
    reader.skip_if(has_carrier, &CARRIER_CONFIG)?;
    let repetitions = reader.pick(16, &REPETITIONS)?;
    Some(subframes_s(repetitions) * reader.pick(8, &SPACINGS)?)
}
