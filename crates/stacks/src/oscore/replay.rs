//! The sequence numbers that a server has taken (RFC 8613, 7.4).

/// As wide as the RFC's default: 32 numbers.
#[derive(Default)]
pub struct ReplayWindow {
    highest: u64,
    /// Bit `n` stands for the number that is `n` below the highest.
    seen: u32,
}

impl ReplayWindow {
    /// Returns false for a number that it has taken before, or that is too old to tell.
    pub fn take(&mut self, number: u64) -> bool {
        const WIDTH: u64 = u32::BITS as u64;
        if number > self.highest {
            let ahead = number - self.highest;
            self.seen = if ahead < WIDTH { self.seen << ahead } else { 0 };
            self.highest = number;
        }
        let behind = self.highest - number;
        if behind >= WIDTH || self.seen & (1 << behind) != 0 {
            return false;
        }
        self.seen |= 1 << behind;
        true
    }
}
