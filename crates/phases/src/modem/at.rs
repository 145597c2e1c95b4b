//! AT lines: those of 3GPP TS 27.007, and the nRF91's `%XMONITOR` and `%CONEVAL`.

use super::facts::RadioTechnology;
use super::timers::{edrx_s, extended_timer_s, timer_s};

/// No line of interest has more fields.
const MOST_FIELDS: usize = 20;

#[derive(Debug, PartialEq)]
pub enum At {
    SwitchOn,
    SwitchOff,
    Connected,
    Idle,
    Registration(Registration),
    /// `None` if the network granted none.
    Edrx(Option<f64>),
    Coverage {
        level: Option<u8>,
        tx_power_dbm: Option<f64>,
    },
}

#[derive(Debug, PartialEq)]
pub struct Registration {
    pub is_registered: bool,
    pub technology: Option<RadioTechnology>,
    /// `None` where the line does not go on to them.
    pub timers: Option<Timers>,
}

#[derive(Debug, PartialEq)]
pub struct Timers {
    pub t3324_s: Option<u32>,
    pub t3412_s: Option<u32>,
}

/// An answer has other fields than a notice of the same name, so the last command matters.
#[derive(Default)]
pub struct AtReader {
    awaits_connection_state: bool,
}

impl AtReader {
    /// A frame holds a command, a notice, or an answer of several lines.
    pub fn read(&mut self, frame: &[u8]) -> Vec<At> {
        let text = String::from_utf8_lossy(frame).to_ascii_uppercase();
        let lines = || text.split(['\r', '\n', '\0']).map(str::trim);
        let is_answer = lines().any(|line| line == "OK");
        let mut events = Vec::new();
        for line in lines() {
            if let Some(command) = line.strip_prefix("AT") {
                self.awaits_connection_state = command == "+CSCON?";
                events.extend(switch(command));
            } else if let Some((name, fields)) = line.split_once(':') {
                self.report(name, &Fields::of(fields), is_answer, &mut events);
            }
        }
        if is_answer {
            self.awaits_connection_state = false;
        }
        events
    }

    fn report(&self, name: &str, fields: &Fields, is_answer: bool, events: &mut Vec<At>) {
        match name {
            "+CSCON" => {
                let is_asked = is_answer || self.awaits_connection_state;
                events.extend(connection_state(fields, is_asked));
            }
            "+CEREG" => events.extend(registration(fields)),
            "%XMONITOR" => events.extend(monitor(fields).into_iter().flatten()),
            "+CEDRXP" | "+CEDRXRDP" => events.extend(edrx(fields)),
            "%CONEVAL" => events.extend(evaluation(fields)),
            _ => {}
        }
    }
}

/// What follows a line's name, with any quotes.
struct Fields<'a>(Vec<&'a str>);

impl<'a> Fields<'a> {
    /// An operator's name may have a comma in it.
    fn of(text: &'a str) -> Self {
        let mut is_quoted = false;
        let parts_fields = |letter| {
            is_quoted ^= letter == '"';
            letter == ',' && !is_quoted
        };
        Self(text.split(parts_fields).map(str::trim).take(MOST_FIELDS).collect())
    }

    /// Only one without quotes.
    fn number(&self, index: usize) -> Option<i32> {
        self.0.get(index)?.parse().ok()
    }

    /// A string of this many binary digits.
    fn bits(&self, index: usize, count: usize) -> Option<u8> {
        let digits = self.0.get(index)?.trim_matches('"');
        if digits.len() != count {
            return None;
        }
        u8::from_str_radix(digits, 2).ok()
    }

    fn timer(&self, index: usize) -> Option<u8> {
        self.bits(index, 8)
    }

    fn edrx(&self, index: usize, technology: Option<RadioTechnology>) -> At {
        At::Edrx(self.bits(index, 4).and_then(|bits| edrx_s(bits, technology)))
    }

    fn technology(&self, index: usize) -> Option<RadioTechnology> {
        const E_UTRAN: i32 = 7;
        const E_UTRAN_NARROWBAND: i32 = 9;
        match self.number(index)? {
            E_UTRAN => Some(RadioTechnology::LteM),
            E_UTRAN_NARROWBAND => Some(RadioTechnology::NbIot),
            _ => None,
        }
    }

    fn is_registered(&self, index: usize) -> Option<bool> {
        const AT_HOME: i32 = 1;
        const ROAMING: i32 = 5;
        Some(matches!(self.number(index)?, AT_HOME | ROAMING))
    }
}

/// The nRF91's modes from 20 on switch LTE without its GNSS, or keep the SIM powered.
fn switch(command: &str) -> Option<At> {
    match Fields::of(command.strip_prefix("+CFUN=")?).number(0)? {
        1 | 21 => Some(At::SwitchOn),
        0 | 4 | 20 | 44 => Some(At::SwitchOff),
        _ => None,
    }
}

/// An answer first repeats which notices were asked for.
fn connection_state(fields: &Fields, is_asked: bool) -> Option<At> {
    let is_answer = is_asked && fields.0.len() > 1;
    match fields.number(usize::from(is_answer))? {
        0 => Some(At::Idle),
        1 => Some(At::Connected),
        _ => None,
    }
}

fn registration(fields: &Fields) -> Option<At> {
    const TECHNOLOGY: usize = 3;
    const ACTIVE_TIME: usize = 6;
    const EXTENDED_T3412: usize = 7;
    // A notice's second field is a string. An answer has one more number before that.
    let status = usize::from(fields.number(1).is_some());
    let timers = fields.timer(status + ACTIVE_TIME).map(|active| Timers {
        t3324_s: timer_s(active),
        t3412_s: fields.timer(status + EXTENDED_T3412).and_then(extended_timer_s),
    });
    Some(At::Registration(Registration {
        is_registered: fields.is_registered(status)?,
        technology: fields.technology(status + TECHNOLOGY),
        timers,
    }))
}

fn monitor(fields: &Fields) -> Option<Vec<At>> {
    const TECHNOLOGY: usize = 5;
    const EDRX: usize = 12;
    const ACTIVE_TIME: usize = 13;
    const EXTENDED_T3412: usize = 14;
    const T3412: usize = 15;
    let technology = fields.technology(TECHNOLOGY);
    let extended_s = fields.timer(EXTENDED_T3412).and_then(extended_timer_s);
    let timers = fields.timer(ACTIVE_TIME).map(|active| Timers {
        t3324_s: timer_s(active),
        t3412_s: extended_s.or(fields.timer(T3412).and_then(timer_s)),
    });
    let is_registered = fields.is_registered(0)?;
    let mut events = vec![At::Registration(Registration { is_registered, technology, timers })];
    if fields.0.len() > EDRX {
        events.push(fields.edrx(EDRX, technology));
    }
    Some(events)
}

fn edrx(fields: &Fields) -> Option<At> {
    const GRANTED: usize = 2;
    const NOT_IN_USE: i32 = 0;
    const WIDEBAND: i32 = 4;
    const NARROWBAND: i32 = 5;
    match fields.number(0)? {
        NOT_IN_USE => Some(At::Edrx(None)),
        WIDEBAND => Some(fields.edrx(GRANTED, Some(RadioTechnology::LteM))),
        NARROWBAND => Some(fields.edrx(GRANTED, Some(RadioTechnology::NbIot))),
        _ => None,
    }
}

/// Values outside these ranges stand for "unknown".
fn evaluation(fields: &Fields) -> Option<At> {
    const SUCCESS: i32 = 0;
    const LEVEL: usize = 12;
    const TX_POWER: usize = 13;
    if fields.number(0)? != SUCCESS {
        return None;
    }
    let level = fields.number(LEVEL).filter(|level| (0..=3).contains(level));
    let tx_power = fields.number(TX_POWER).filter(|dbm| (-50..=26).contains(dbm));
    Some(At::Coverage {
        level: level.map(|level| level as u8),
        tx_power_dbm: tx_power.map(f64::from),
    })
}
