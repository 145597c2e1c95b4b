//! One connection of lwIP's, through `c/shim.c`. lwIP keeps its state, checks what arrives, puts
//! it in order, and holds each segment until it is acknowledged. It sends only when it is told to,
//! or in answer to a segment.
#![allow(unsafe_code)]

use std::collections::VecDeque;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::{Mutex, PoisonError};

/// lwIP works in global variables, though nothing stays in them between calls.
static LWIP: Mutex<()> = Mutex::new(());

/// TCP segments without an IP header, whose options and windows are yet to be written.
pub type Drafts = Vec<Vec<u8>>;

/// lwIP's `enum tcp_state`.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Debug)]
#[expect(dead_code, reason = "only C makes these values")]
pub enum State {
    Closed,
    Listen,
    SynSent,
    SynReceived,
    Established,
    FinWait1,
    FinWait2,
    CloseWait,
    Closing,
    LastAck,
    TimeWait,
}

impl State {
    pub fn is_opening(self) -> bool {
        matches!(self, Self::SynSent | Self::SynReceived)
    }

    pub fn may_send(self) -> bool {
        matches!(self, Self::Established | Self::CloseWait)
    }

    pub fn has_peers_fin(self) -> bool {
        matches!(self, Self::CloseWait | Self::Closing | Self::LastAck | Self::TimeWait)
    }
}

/// The last three are sequence numbers, and mean nothing once it is closed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Status {
    pub state: State,
    pub was_reset: u32,
    pub expected: u32,
    pub acknowledged: u32,
    pub window_end: u32,
}

type Sink = unsafe extern "C" fn(*mut c_void, *const u8, usize);

#[repr(C)]
struct Sinks {
    context: *mut c_void,
    segment: Sink,
    data: Sink,
}

struct Output<'a> {
    drafts: Drafts,
    data: &'a mut VecDeque<u8>,
}

type Raw = NonNull<c_void>;

unsafe extern "C" {
    fn wiretoll_tcp_connect(local_port: u16, remote_port: u16, number: u32, to: &Sinks) -> Raw;
    fn wiretoll_tcp_answer(port: u16, number: u32, syn: *const u8, len: u16, to: &Sinks) -> Raw;
    fn wiretoll_tcp_refuse(bytes: *const u8, len: u16, to: &Sinks);
    fn wiretoll_tcp_input(raw: Raw, bytes: *const u8, len: u16, window: u32, to: &Sinks);
    fn wiretoll_tcp_scale(raw: Raw, shift: u8);
    fn wiretoll_tcp_send(raw: Raw, bytes: *const u8, len: u16, push: bool, fin: bool, to: &Sinks);
    fn wiretoll_tcp_resend(raw: Raw, index: u32, to: &Sinks);
    fn wiretoll_tcp_acknowledge(raw: Raw, as_probe: bool, to: &Sinks);
    fn wiretoll_tcp_abandon(raw: Raw, reset: bool, to: &Sinks);
    fn wiretoll_tcp_free(raw: Raw);
    fn wiretoll_tcp_status(raw: Raw) -> Status;
}

unsafe extern "C" fn take_segment(context: *mut c_void, bytes: *const u8, len: usize) {
    // SAFETY: the context is the `Output` of the call in progress, and the bytes are a pbuf's.
    unsafe {
        (*context.cast::<Output>()).drafts.push(std::slice::from_raw_parts(bytes, len).into())
    }
}

unsafe extern "C" fn take_data(context: *mut c_void, bytes: *const u8, len: usize) {
    // SAFETY: as in `take_segment`.
    unsafe { (*context.cast::<Output>()).data.extend(std::slice::from_raw_parts(bytes, len)) }
}

/// Runs `call` under the lock. What the peer sent in order is added to `data`.
fn reading<T>(data: &mut VecDeque<u8>, call: impl FnOnce(&Sinks) -> T) -> (T, Drafts) {
    let mut output = Output { drafts: Vec::new(), data };
    let sinks = Sinks { context: (&raw mut output).cast(), segment: take_segment, data: take_data };
    let _only_caller = LWIP.lock().unwrap_or_else(PoisonError::into_inner);
    let result = call(&sinks);
    (result, output.drafts)
}

fn drafts_of(call: impl FnOnce(&Sinks)) -> Drafts {
    let ((), drafts) = reading(&mut VecDeque::new(), call);
    drafts
}

fn length(bytes: &[u8]) -> u16 {
    u16::try_from(bytes.len()).expect("a segment fits an IP packet")
}

/// The reset for a segment that belongs to no connection.
pub fn refuse(segment: &[u8]) -> Drafts {
    // SAFETY: the lock is held, and the shim copies the bytes.
    drafts_of(|sinks| unsafe { wiretoll_tcp_refuse(segment.as_ptr(), length(segment), sinks) })
}

/// Owns the shim's `struct connection`, which stays valid after lwIP has closed it.
pub struct Pcb(Raw);

impl Pcb {
    pub fn connect(local_port: u16, remote_port: u16, first_number: u32) -> (Self, Drafts) {
        reading(&mut VecDeque::new(), |sinks| {
            // SAFETY: the lock is held.
            Self(unsafe { wiretoll_tcp_connect(local_port, remote_port, first_number, sinks) })
        })
    }

    pub fn answer(port: u16, first_number: u32, syn: &[u8]) -> (Self, Drafts) {
        reading(&mut VecDeque::new(), |sinks| {
            // SAFETY: the lock is held, and the shim copies the bytes.
            Self(unsafe {
                wiretoll_tcp_answer(port, first_number, syn.as_ptr(), length(syn), sinks)
            })
        })
    }

    /// Takes as much of the segment as lies within `window` bytes of what is expected.
    pub fn input(&mut self, segment: &[u8], window: u32, data: &mut VecDeque<u8>) -> Drafts {
        // SAFETY: the lock is held, the connection is ours, and the shim copies the bytes.
        let ((), drafts) = reading(data, |sinks| unsafe {
            wiretoll_tcp_input(self.0, segment.as_ptr(), length(segment), window, sinks);
        });
        drafts
    }

    /// Sets the scale of the peer's windows, after its SYN.
    pub fn set_scale(&mut self, shift: u8) {
        // SAFETY: the connection is ours, and nothing global is touched.
        unsafe { wiretoll_tcp_scale(self.0, shift) }
    }

    /// Sends one new segment, which must have data or a FIN, in a state that may send.
    pub fn send(&mut self, data: &[u8], push: bool, fin: bool) -> Drafts {
        assert!(self.status().state.may_send() && (fin || !data.is_empty()));
        // SAFETY: as in `input`.
        drafts_of(|sinks| unsafe {
            wiretoll_tcp_send(self.0, data.as_ptr(), length(data), push, fin, sinks);
        })
    }

    /// Sends an unacknowledged segment again. The oldest has index 0.
    pub fn resend(&mut self, index: usize) -> Drafts {
        // SAFETY: the lock is held, and the connection is ours.
        drafts_of(|sinks| unsafe { wiretoll_tcp_resend(self.0, index as u32, sinks) })
    }

    pub fn acknowledge(&mut self) -> Drafts {
        // SAFETY: as in `resend`.
        drafts_of(|sinks| unsafe { wiretoll_tcp_acknowledge(self.0, false, sinks) })
    }

    /// An empty segment from before the window, which the peer must answer.
    pub fn probe(&mut self) -> Drafts {
        // SAFETY: as in `resend`.
        drafts_of(|sinks| unsafe { wiretoll_tcp_acknowledge(self.0, true, sinks) })
    }

    /// Closes at once, and tells the peer if `reset`.
    pub fn abandon(&mut self, reset: bool) -> Drafts {
        // SAFETY: as in `resend`.
        drafts_of(|sinks| unsafe { wiretoll_tcp_abandon(self.0, reset, sinks) })
    }

    pub fn status(&self) -> Status {
        // SAFETY: as in `set_scale`. `State` has every value of lwIP's enum, in its order.
        unsafe { wiretoll_tcp_status(self.0) }
    }
}

impl Drop for Pcb {
    fn drop(&mut self) {
        self.abandon(false);
        // SAFETY: lwIP no longer refers to the connection, and it is not used again.
        unsafe { wiretoll_tcp_free(self.0) }
    }
}
