//! A tunnel's share of its end's CPU.
//!
//! A call into a tunnel returns at once, whatever a device would take over it. So the tunnel runs
//! ahead of the clock by that time, and its output waits until the clock has caught up.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use wiretoll_device::Job;
use wiretoll_link::Nanos;
use wiretoll_stacks::Processor;

use crate::clock::Time;
use crate::ip::Packet;

pub struct Worker {
    time: Time,
    /// Without one, computing takes no time.
    processor: Option<Arc<dyn Processor>>,
    busy_until: Nanos,
    link_mtu: usize,
    last_packet_id: u16,
    for_link: VecDeque<Output>,
    for_host: VecDeque<Output>,
}

struct Output {
    done: Nanos,
    packet: Vec<u8>,
}

impl Worker {
    pub fn new(time: &Time, processor: Option<Arc<dyn Processor>>, link_mtu: u32) -> Self {
        Self {
            time: time.clone(),
            processor,
            busy_until: 0,
            link_mtu: link_mtu as usize,
            last_packet_id: 0,
            for_link: VecDeque::new(),
            for_host: VecDeque::new(),
        }
    }

    /// The clock's time, or the end of the tunnel's work if that is later.
    pub fn now(&self) -> Nanos {
        self.busy_until.max(self.time.now())
    }

    pub fn since_epoch(&self) -> Duration {
        Duration::from_nanos(self.time.since_epoch(self.now()) as u64)
    }

    pub fn compute(&mut self, job: Job) {
        if let Some(processor) = &self.processor {
            let done = processor.run(self.time.instant(self.now()), job);
            self.busy_until = self.time.of_instant(done);
        }
    }

    /// A packet that is too long for IPv4 is dropped.
    pub fn transmit(&mut self, packet: &Packet) {
        self.last_packet_id = self.last_packet_id.wrapping_add(1);
        let Ok(fragments) = packet.fragments(self.last_packet_id, self.link_mtu) else { return };
        let done = self.now();
        self.for_link.extend(fragments.into_iter().map(|packet| Output { done, packet }));
    }

    pub fn deliver(&mut self, packet: Vec<u8>) {
        self.for_host.push_back(Output { done: self.now(), packet });
    }

    pub fn take_for_link(&mut self) -> Option<Vec<u8>> {
        take_done(&mut self.for_link, self.time.now())
    }

    pub fn take_for_host(&mut self) -> Option<Vec<u8>> {
        take_done(&mut self.for_host, self.time.now())
    }

    /// The packets that it has yet to finish decrypting.
    pub fn backlog(&self) -> usize {
        self.for_host.len()
    }

    /// `None` if it holds no packet.
    pub fn next_due(&self) -> Option<Nanos> {
        let fronts = [self.for_link.front(), self.for_host.front()];
        fronts.into_iter().flatten().map(|next| next.done).min()
    }
}

fn take_done(queue: &mut VecDeque<Output>, now: Nanos) -> Option<Vec<u8>> {
    Some(queue.pop_front_if(|next| next.done <= now)?.packet)
}
