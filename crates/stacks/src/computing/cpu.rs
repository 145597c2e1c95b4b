//! A slow device's CPU for OSCORE. That code is this crate's own, and so can simply wait.

use std::sync::Arc;

use wiretoll_device::{Cipher, Job};
use wiretoll_phases::{Key, Operation, Work};

use crate::supplies::{Clock, Processor, Supplies};

/// Without a device, nothing takes any time.
pub struct Cpu {
    processor: Option<Arc<dyn Processor>>,
    clock: Arc<dyn Clock>,
}

impl Cpu {
    pub fn of(supplies: &Supplies) -> Self {
        Self { processor: supplies.hardware.processor.clone(), clock: supplies.clock.clone() }
    }

    /// Multiplies so many points of P-256.
    pub async fn multiply(&self, count: u32) {
        let work = Work { operation: Operation::ScalarMult, key: Some(Key::P256), count };
        self.run(Job::PublicKey(&[work])).await;
    }

    /// Encrypts or decrypts so many bytes.
    pub async fn protect(&self, bytes: usize) {
        self.run(Job::Records { cipher: Cipher::Oscore, bytes: bytes as u64 }).await;
    }

    async fn run(&self, job: Job<'_>) {
        if let Some(processor) = &self.processor {
            self.clock.sleep_until(processor.run(self.clock.now(), job)).await;
        }
    }
}
