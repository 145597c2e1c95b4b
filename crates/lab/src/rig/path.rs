//! The frames' way between the ends: one link, or two with the phone between, and perhaps a NAT.
//! It records what the client and the phone send and receive.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use wiretoll_capture::Nanos;
use wiretoll_phases::Side;

use super::link::{Link, Shape};
use super::nat::Nat;
use super::recorder::Recorder;
use crate::machine::{epoch_nanos, steady_nanos};
use crate::messages::{ADDRESSES, Job, Role};

/// One direction of one hop.
struct Leg {
    from: Role,
    to: Role,
    link: Link,
    /// Its receiver could take no more, and is offered the frame again at this time.
    retry_at: Nanos,
}

struct Capture {
    at: Role,
    file: PathBuf,
    recorder: Recorder,
}

pub struct Path {
    legs: Vec<Leg>,
    nat: Option<Nat>,
    recorders: Vec<Capture>,
    /// The steady and the wall clock when the run began. The links' times count from there.
    began: (Nanos, Nanos),
}

impl Path {
    pub fn new(job: &Job) -> Self {
        let (params, own) = (&job.params, Shape::from(&job.params));
        let hops = match params.phone_rtt {
            Some(rtt) => vec![
                (Role::Client, Role::Phone, own),
                (
                    Role::Phone,
                    Role::Server,
                    Shape {
                        rate: params.phone_rate,
                        delay: (rtt * 0.5e9) as Nanos,
                        loss: 0.0,
                        ..own
                    },
                ),
            ],
            None => vec![(Role::Client, Role::Server, own)],
        };
        let directions = hops
            .into_iter()
            .flat_map(|(near, far, shape)| [(near, far, shape), (far, near, shape)]);
        let legs = (0..).zip(directions).map(|(index, (from, to, shape))| Leg {
            from,
            to,
            link: Link::new(shape, job.seed.wrapping_mul(2).wrapping_add(index)),
            retry_at: 0,
        });
        let captures = job.capture.iter().flat_map(|path| {
            [(Role::Client, path.clone()), (Role::Phone, crate::phone_capture_beside(path))]
        });
        let recorders =
            captures.filter(|(role, _)| job.roles().contains(role)).map(|(at, file)| Capture {
                at,
                recorder: Recorder::new(&file, params.keeps_headers_only()),
                file,
            });
        Self {
            legs: legs.collect(),
            nat: params.nat_timeout.map(Nat::new),
            recorders: recorders.collect(),
            began: (steady_nanos(), epoch_nanos()),
        }
    }

    pub fn now(&self) -> Nanos {
        steady_nanos() - self.began.0
    }

    /// Takes a frame that an end has sent.
    pub fn offer(&mut self, from: Role, stamp: Option<Nanos>, frame: &[u8]) {
        // The wall clock may be stepped, so that only a stamp's age is used.
        let time =
            self.now() - stamp.map_or(0, |stamp| (epoch_nanos() - stamp).clamp(0, 100_000_000));
        record(&mut self.recorders, from, self.began.1 + time, frame);
        let is_for_client = frame.get(30..34) == Some(&ADDRESSES.client.octets());
        let leads_there = |leg: &&mut Leg| {
            leg.from == from && (from != Role::Phone || (leg.to == Role::Client) == is_for_client)
        };
        let Some(leg) = self.legs.iter_mut().find(leads_there) else { return };
        match self.nat.as_mut().filter(|_| [leg.from, leg.to].contains(&Role::Server)) {
            Some(nat) => {
                let passed = nat.pass(
                    time,
                    if from == Role::Server { Side::Server } else { Side::Client },
                    frame,
                );
                passed.into_iter().for_each(|frame| leg.link.offer(time, &frame));
            }
            None => leg.link.offer(time, frame),
        }
    }

    /// Gives `send` the next frame that is due at `to`. Returns whether there was one and it was taken.
    pub fn deliver(
        &mut self,
        to: Role,
        send: impl FnOnce(&[u8]) -> io::Result<()>,
    ) -> Result<bool> {
        let now = self.now();
        let is_due =
            |leg: &&mut Leg| leg.to == to && leg.link.next().is_some_and(|(due, _)| due <= now);
        let Some(leg) = self.legs.iter_mut().find(is_due) else { return Ok(false) };
        let frame = leg.link.next().map_or(&[][..], |(_, frame)| frame);
        match send(frame) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                leg.retry_at = now + 50_000;
                return Ok(false);
            }
            other => other?,
        }
        record(&mut self.recorders, to, self.began.1 + now, frame);
        leg.link.delivered();
        Ok(true)
    }

    /// `None` when no frame is under way.
    pub fn next_due(&self) -> Option<Nanos> {
        self.legs.iter().filter_map(|leg| Some(leg.link.next()?.0.max(leg.retry_at))).min()
    }

    pub fn write_captures(self, key_log: &str) -> Result<(), String> {
        self.recorders.into_iter().try_for_each(|own| own.recorder.finish(&own.file, key_log))
    }
}

fn record(captures: &mut [Capture], at: Role, time: Nanos, frame: &[u8]) {
    for capture in captures.iter_mut().filter(|capture| capture.at == at) {
        capture.recorder.frame(time, frame, frame.len());
    }
}
