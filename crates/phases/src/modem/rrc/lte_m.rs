//! RRC's messages on LTE-M (6.2), as far as `MAC-MainConfig`.

use wiretoll_capture::RrcChannel;

use super::bearers::{DATA_BEARERS, RELEASED_BEARERS, SIGNALLING_BEARERS};
use super::handover::MOBILITY_CONTROL_INFO;
use super::measurements::MEAS_CONFIG;
use super::per::Type::{Bytes, Choice, List, OpenSequence, Optional, Sequence, Values};
use super::per::{BOOLEAN, NULL, Reader, Type, integer};
use super::{Config, DrxConfig, Rrc, enter, subframes_s};
use crate::modem::facts::{Drx, DrxState, DrxUnit};

// In subframes.
const ON_DURATIONS: [u32; 16] = [1, 2, 3, 4, 5, 6, 8, 10, 20, 30, 40, 50, 60, 80, 100, 200];
const LONG_ON_DURATIONS: [u32; 8] = [300, 400, 500, 600, 800, 1000, 1200, 1600];
const INACTIVITY_TIMERS: [u32; 23] =
    [1, 2, 3, 4, 5, 6, 8, 10, 20, 30, 40, 50, 60, 80, 100, 200, 300, 500, 750, 1280, 1920, 2560, 0];
const CYCLES: [u32; 16] =
    [10, 20, 32, 40, 64, 80, 128, 160, 256, 320, 512, 640, 1024, 1280, 2048, 2560];

const NAS_MESSAGES: Type = List(1, 11, &Bytes);
const UL_SCH_CONFIG: Type = Sequence(&[
    Optional(&Values(16)), // maxHARQ-Tx
    Optional(&Values(16)), // periodicBSR-Timer
    Values(8),             // retxBSR-Timer
    BOOLEAN,               // ttiBundling
]);
const DRX_RETRANSMISSION_TIMER: Type = Values(8);
const SHORT_DRX: Type = Sequence(&[Values(16), integer(1, 16)]);
const TIME_ALIGNMENT_TIMER: Type = Values(8);
const PHR_CONFIG: Type = Choice(&[NULL, Sequence(&[Values(8), Values(8), Values(4)])]);
const RELEASED_STAGS: Type = List(1, 3, &integer(1, 3));
const ADDED_STAGS: Type = List(1, 3, &OpenSequence(&[integer(1, 3), TIME_ALIGNMENT_TIMER]));

/// The numbers are a message's place in its channel's list.
pub fn read(channel: RrcChannel, mut reader: Reader) -> Option<Rrc> {
    let is_of_later_release = reader.flag()?;
    let config = Config::or_unknown;
    match channel {
        // The first of the later ones asks to resume.
        RrcChannel::CommonUp => match (is_of_later_release, reader.index(2)?) {
            (false, 1) | (true, 0) => Some(Rrc::Request),
            _ => None,
        },
        _ if is_of_later_release => None,
        RrcChannel::CommonDown => match reader.index(4)? {
            0 => Some(Rrc::Reestablishment(config(setup(reader)))),
            1 | 2 => Some(Rrc::Reject),
            _ => Some(Rrc::Setup(config(setup(reader)))),
        },
        RrcChannel::DedicatedDown => match reader.index(16)? {
            4 => Some(Rrc::Reconfiguration(config(reconfiguration(reader)))),
            5 => Some(Rrc::Release),
            12 => Some(Rrc::Resume(config(resume(reader)))),
            _ => None,
        },
        RrcChannel::DedicatedUp | RrcChannel::Broadcast => None,
    }
}

/// A re-establishment starts in the same way.
fn setup(mut reader: Reader) -> Option<Config> {
    enter(&mut reader, 8)?;
    let [_has_extension] = reader.flags()?;
    radio_resources(reader)
}

fn resume(mut reader: Reader) -> Option<Config> {
    enter(&mut reader, 4)?;
    let [has_resources, ..] = reader.flags::<6>()?;
    if has_resources { radio_resources(reader) } else { Some(Config::default()) }
}

fn reconfiguration(mut reader: Reader) -> Option<Config> {
    enter(&mut reader, 8)?;
    let [has_measurements, is_handover, has_nas, has_resources, ..] = reader.flags::<6>()?;
    if !has_resources {
        return Some(Config::default());
    }
    reader.skip_if(has_measurements, &MEAS_CONFIG)?;
    reader.skip_if(is_handover, &MOBILITY_CONTROL_INFO)?;
    reader.skip_if(has_nas, &NAS_MESSAGES)?;
    radio_resources(reader)
}

/// `RadioResourceConfigDedicated`.
fn radio_resources(mut reader: Reader) -> Option<Config> {
    let [_has_additions, has_signalling, has_data, has_released, has_mac, ..] =
        reader.flags::<7>()?;
    if !has_mac {
        return Some(Config::default());
    }
    reader.skip_if(has_signalling, &SIGNALLING_BEARERS)?;
    reader.skip_if(has_data, &DATA_BEARERS)?;
    reader.skip_if(has_released, &RELEASED_BEARERS)?;
    let is_default = reader.flag()?;
    if is_default {
        return Some(Config { drx: DrxConfig::Default, ..Config::default() });
    }
    mac(reader)
}

/// `MAC-MainConfig`.
fn mac(mut reader: Reader) -> Option<Config> {
    let [has_additions, has_uplink, has_drx, has_headroom] = reader.flags()?;
    reader.skip_if(has_uplink, &UL_SCH_CONFIG)?;
    let drx = if has_drx { Some(drx(&mut reader)?) } else { None };
    reader.skip(&TIME_ALIGNMENT_TIMER)?;
    reader.skip_if(has_headroom, &PHR_CONFIG)?;
    let later = if has_additions { Later::read(&reader.additions()?)? } else { Later::default() };
    let drx = match drx {
        Some(drx) if drx.state == DrxState::On => DrxConfig::Set(Drx {
            cycle_s: later.cycle.map(subframes_s).or(drx.cycle_s),
            on_s: later.on.map(subframes_s).or(drx.on_s),
            ..drx
        }),
        Some(off) => DrxConfig::Set(off),
        None if later.cycle.is_some() || later.on.is_some() => DrxConfig::Set(Drx::UNKNOWN),
        None => DrxConfig::Unchanged,
    };
    Some(Config { drx, allows_rai: later.allows_rai, pdcch_period_s: None })
}

/// `DRX-Config`.
fn drx(reader: &mut Reader) -> Option<Drx> {
    let is_set_up = reader.flag()?;
    if !is_set_up {
        return Some(Drx::OFF);
    }
    let has_short_cycle = reader.flag()?;
    let on = reader.pick(16, &ON_DURATIONS)?;
    let inactivity = reader.pick(32, &INACTIVITY_TIMERS)?;
    reader.skip(&DRX_RETRANSMISSION_TIMER)?;
    let cycle = reader.pick(16, &CYCLES)?;
    let _offset = reader.index(cycle)?;
    reader.skip_if(has_short_cycle, &SHORT_DRX)?;
    Some(Drx {
        state: DrxState::On,
        cycle_s: Some(subframes_s(cycle)),
        on_s: Some(subframes_s(on)),
        on_periods: None,
        inactivity: Some(subframes_s(inactivity)),
        inactivity_unit: Some(DrxUnit::Seconds),
    })
}

/// What later releases added to `MAC-MainConfig`. A time here replaces that of `DRX-Config`.
#[derive(Default)]
struct Later {
    cycle: Option<u32>,
    on: Option<u32>,
    allows_rai: bool,
}

impl Later {
    fn read(additions: &[Option<Reader>]) -> Option<Self> {
        const RELEASE_11: usize = 2;
        const RELEASE_13: usize = 4;
        const RELEASE_13_DRX: usize = 5;
        const RAI: usize = 7;
        let addition = |index: usize| additions.get(index).copied().flatten();
        let mut later = Self::default();
        if let Some(reader) = addition(RELEASE_11) {
            later.read_release_11(reader)?;
        }
        if let Some(reader) = addition(RELEASE_13) {
            later.read_release_13(reader)?;
        }
        if let Some(mut reader) = addition(RELEASE_13_DRX) {
            // It is there, it is set up, and it has an on-duration.
            if reader.flag()? && reader.flag()? && reader.flags::<3>()?[0] {
                later.on = Some(reader.pick(8, &LONG_ON_DURATIONS)?);
            }
        }
        if let Some(mut reader) = addition(RAI) {
            later.allows_rai = reader.flag()?;
        }
        Some(later)
    }

    fn read_release_11(&mut self, mut reader: Reader) -> Option<()> {
        let [has_released, has_added, has_drx] = reader.flags()?;
        reader.skip_if(has_released, &RELEASED_STAGS)?;
        reader.skip_if(has_added, &ADDED_STAGS)?;
        if has_drx {
            let [_has_timer, has_cycle, _has_short_cycle] = reader.flags()?;
            if has_cycle {
                self.cycle = Some(reader.pick(2, &[60, 70])?);
            }
        }
        Some(())
    }

    fn read_release_13(&mut self, mut reader: Reader) -> Option<()> {
        const ONLY_CYCLE: u32 = 60;
        let [has_drx, has_headroom, has_long_cycle] = reader.flags()?;
        if has_drx && reader.flag()? {
            let _offset = reader.index(ONLY_CYCLE)?;
            self.cycle = Some(ONLY_CYCLE);
        }
        reader.skip_if(has_headroom, &BOOLEAN)?;
        if has_long_cycle && reader.flag()? {
            self.cycle = Some(reader.pick(2, &[5120, 10_240])?);
        }
        Some(())
    }
}
