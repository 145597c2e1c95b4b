//! The event loop: the ends, the device and the path between them.

use std::sync::atomic::{AtomicBool, Ordering};

use wiretoll_link::{Nanos, Node, Path};
use wiretoll_phases::Side;
use wiretoll_stacks::Role;

use crate::clock::Time;
use crate::device::{Crossing, Device};
use crate::end::End;
use crate::order::{Failure, MOST_FRAMES, Tap};

/// Ends that take so many steps with no frame sent and no time passed will never be done.
const MOST_IDLE_STEPS: u32 = 10_000_000;

pub struct World<'a> {
    pub time: Time,
    /// The client is the first. Each of the others serves the one before it.
    pub ends: Vec<End>,
    pub device: Option<Device<'a>>,
    path: Path,
    tap: &'a mut Tap<'a>,
    frames_tapped: u64,
    idle_steps: u32,
    /// How many ends have been told that their client is done.
    stopped: usize,
}

impl<'a> World<'a> {
    pub fn new(
        time: Time,
        ends: Vec<End>,
        device: Option<Device<'a>>,
        path: Path,
        tap: &'a mut Tap<'a>,
    ) -> Self {
        Self { time, ends, device, path, tap, frames_tapped: 0, idle_steps: 0, stopped: 0 }
    }

    /// Runs until every end has played and the path is empty.
    pub fn run(&mut self, deadline: Nanos, stop: &AtomicBool) -> Result<(), Failure> {
        loop {
            self.check_limits(stop)?;
            if self.step()? {
                continue;
            }
            let have_played = self.ends.iter().all(End::has_played);
            let is_settled = self.ends.iter().all(End::is_settled);
            if have_played && is_settled && self.next_frame_due().is_none() {
                return Ok(());
            }
            match self.next_due() {
                Some(due) if due <= deadline => self.advance_to(due),
                // What is left is a close that the path will never carry.
                _ if have_played => return Ok(()),
                _ => return Err(Failure::TimedOut),
            }
        }
    }

    fn check_limits(&mut self, stop: &AtomicBool) -> Result<(), Failure> {
        self.idle_steps += 1;
        if stop.load(Ordering::Relaxed) {
            Err(Failure::Interrupted)
        } else if self.frames_tapped > MOST_FRAMES {
            Err(Failure::Other(format!(
                "it took over {} million frames, the simulated lab's limit; \
                 use fewer requests, a smaller size or a longer keep_alive",
                MOST_FRAMES / 1_000_000
            )))
        } else if self.idle_steps > MOST_IDLE_STEPS {
            Err(Failure::Other("its ends went round in a circle while no time passed".into()))
        } else {
            Ok(())
        }
    }

    /// Does the next thing that is to happen at this instant. Returns false if nothing is.
    ///
    /// An end deals with one frame wholly before it gets the next, as a fast machine does. Its TCP
    /// speaks only after that, so that an answer can carry the acknowledgement.
    fn step(&mut self) -> Result<bool, Failure> {
        if self.give_turn()? {
            return Ok(true);
        }
        self.collect();
        // A timer of TCP's may have woken an end.
        if self.give_turn()? {
            return Ok(true);
        }
        Ok(self.ends.iter_mut().any(End::pass_tunnel)
            || self.pass_device()
            || self.deliver()
            || self.time.fire_next()
            || self.ends.iter_mut().any(End::fire_tunnel_timer)
            || self.stop_next())
    }

    /// Returns false if no end can go on.
    fn give_turn(&mut self) -> Result<bool, Failure> {
        for end in &mut self.ends {
            if end.take_turn()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes all that the ends want to send.
    fn collect(&mut self) {
        let now = self.time.now();
        let stall = self.device.as_ref().map_or(0, Device::take_stall);
        if stall > 0 {
            self.path.stall(now, stall);
        }
        for index in 0..self.ends.len() {
            let role = self.ends[index].role;
            let host = self.ends[index].host.clone();
            host.run_timers();
            if let Some(device) = self.device_of(role)
                && host.take_fresh_start()
            {
                device.end_exchange();
            }
            while let Some(frame) = self.ends[index].take_frame() {
                match self.device_of(role) {
                    Some(device) => device.send(now, frame),
                    None => self.transmit(role, &frame),
                }
            }
        }
    }

    fn device_of(&mut self, role: Role) -> Option<&mut Device<'a>> {
        if role == Role::Client { self.device.as_mut() } else { None }
    }

    /// Moves one frame on through the device, if one is ready.
    fn pass_device(&mut self) -> bool {
        let now = self.time.now();
        let Some(device) = &mut self.device else { return false };
        if let Some(frame) = device.deliver(now) {
            self.ends[0].receive(&frame);
            return true;
        }
        let Some(Crossing { from, frame }) = device.cross(now) else { return false };
        if from == Side::Client {
            self.transmit(Role::Client, &frame);
        } else {
            device.take_in(now, frame.clone(), self.ends[0].backlog());
            self.record(Role::Client, &frame);
        }
        true
    }

    fn transmit(&mut self, from: Role, frame: &[u8]) {
        self.record(from, frame);
        self.path.offer(self.time.now(), node(from), frame);
    }

    /// Hands on one frame that has reached the end of the path, if there is one.
    fn deliver(&mut self) -> bool {
        for index in 0..self.ends.len() {
            let role = self.ends[index].role;
            let Some(frame) = self.path.take(self.time.now(), node(role)) else { continue };
            if let Some(device) = self.device_of(role) {
                device.arrive(frame);
            } else {
                self.record(role, &frame);
                self.ends[index].receive(&frame);
            }
            return true;
        }
        false
    }

    fn record(&mut self, at: Role, frame: &[u8]) {
        self.idle_steps = 0;
        if at != Role::Server {
            self.frames_tapped += 1;
            (self.tap)(at, self.time.since_epoch(self.time.now()), frame);
        }
    }

    /// Stops the end whose client is done, once nothing more is on its way.
    fn stop_next(&mut self) -> bool {
        let [client, server, ..] = &self.ends[self.stopped..] else { return false };
        if !client.has_played() || !client.is_settled() || self.next_frame_due().is_some() {
            return false;
        }
        server.stop();
        self.stopped += 1;
        true
    }

    fn next_frame_due(&self) -> Option<Nanos> {
        let in_device = self.device.as_ref().and_then(Device::next_due);
        let in_tunnels = self.ends.iter().filter_map(End::next_packet_due);
        in_tunnels.chain(in_device).chain(self.path.next_due()).min()
    }

    fn next_due(&self) -> Option<Nanos> {
        let of_ends = self.ends.iter().filter_map(End::next_timer);
        of_ends.chain(self.time.next_due()).chain(self.next_frame_due()).min()
    }

    fn advance_to(&mut self, due: Nanos) {
        if due > self.time.now() {
            self.time.advance_to(due);
            self.idle_steps = 0;
        }
    }
}

fn node(role: Role) -> Node {
    match role {
        Role::Client => Node::Client,
        Role::Server => Node::Server,
        Role::Phone => Node::Phone,
    }
}
