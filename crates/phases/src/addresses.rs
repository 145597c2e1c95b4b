//! A set of addresses. A capture at a server has millions, so those of IPv4 are kept as bits.

use std::collections::BTreeSet;

use roaring::RoaringBitmap;
use wiretoll_capture::Address;

#[derive(Default)]
pub(crate) struct Addresses {
    v4: RoaringBitmap,
    others: BTreeSet<Address>,
}

impl Addresses {
    pub fn insert(&mut self, address: Address) {
        match address {
            Address::V4(bits) => self.v4.insert(bits),
            _ => self.others.insert(address),
        };
    }

    pub fn contains(&self, address: &Address) -> bool {
        match address {
            Address::V4(bits) => self.v4.contains(*bits),
            _ => self.others.contains(address),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.v4.is_empty() && self.others.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = Address> {
        self.v4.iter().map(Address::V4).chain(self.others.iter().copied())
    }
}
