//! Sorts more items than memory should hold.
//!
//! The crates that do this keep a file open for each sorted part, which runs into the limit on open
//! files, and they do not keep equal items in their order.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::{io, vec};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::shelf::{Shelf, Ticket};

/// So many items are sorted in memory at a time.
const PART_ITEMS: usize = 1 << 16;
/// So many of each part are in memory while the parts are merged.
const BLOCK_ITEMS: usize = 128;

pub trait Sortable: Serialize + DeserializeOwned {
    type Key: Ord;

    fn key(&self) -> Self::Key;
}

pub struct Sorter<T> {
    part_items: usize,
    latest: Vec<T>,
    shelf: Shelf<T>,
    parts: Vec<Part<T>>,
}

/// Sorted items: some at hand, and the rest on the shelf.
struct Part<T> {
    block: vec::IntoIter<T>,
    tickets: vec::IntoIter<Ticket>,
}

/// The items in order. Equal ones keep the order in which they came.
pub struct Sorted<T: Sortable> {
    shelf: Shelf<T>,
    parts: Vec<Part<T>>,
    /// The key of each part's next item, and that part's number.
    fronts: BinaryHeap<Reverse<(T::Key, usize)>>,
}

impl<T> Default for Sorter<T> {
    fn default() -> Self {
        Self {
            part_items: PART_ITEMS,
            latest: Vec::new(),
            shelf: Shelf::default(),
            parts: Vec::new(),
        }
    }
}

impl<T: Sortable> Sorter<T> {
    #[inline]
    pub fn push(&mut self, item: T) -> io::Result<()> {
        self.latest.push(item);
        if self.latest.len() >= self.part_items {
            self.shelve()?;
        }
        Ok(())
    }

    fn shelve(&mut self) -> io::Result<()> {
        self.latest.sort_by_key(T::key);
        let blocks = self.latest.chunks(BLOCK_ITEMS).map(|block| self.shelf.put(block));
        let tickets: Vec<Ticket> = blocks.collect::<io::Result<_>>()?;
        self.parts.push(Part { block: Vec::new().into_iter(), tickets: tickets.into_iter() });
        self.latest.clear();
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<Sorted<T>> {
        if self.parts.is_empty() {
            self.latest.sort_by_key(T::key);
            self.parts
                .push(Part { block: self.latest.into_iter(), tickets: Vec::new().into_iter() });
        } else {
            self.shelve()?;
        }
        let mut fronts = BinaryHeap::new();
        for (number, part) in self.parts.iter_mut().enumerate() {
            if let Some(key) = part.next_key(&mut self.shelf)? {
                fronts.push(Reverse((key, number)));
            }
        }
        Ok(Sorted { shelf: self.shelf, parts: self.parts, fronts })
    }
}

impl<T: Sortable> Part<T> {
    #[inline]
    fn next_key(&mut self, shelf: &mut Shelf<T>) -> io::Result<Option<T::Key>> {
        if self.block.as_slice().is_empty() {
            let block = match self.tickets.next() {
                Some(ticket) => shelf.get(ticket)?,
                None => Vec::new(),
            };
            self.block = block.into_iter();
        }
        Ok(self.block.as_slice().first().map(T::key))
    }
}

impl<T: Sortable> Sorted<T> {
    /// The next item, if its key is wanted.
    #[inline]
    pub fn take_if(&mut self, is_wanted: impl FnOnce(&T::Key) -> bool) -> io::Result<Option<T>> {
        let Some(mut front) = self.fronts.peek_mut() else { return Ok(None) };
        let Reverse((key, number)) = &*front;
        if !is_wanted(key) {
            return Ok(None);
        }
        let number = *number;
        let item = self.parts[number].block.next();
        match self.parts[number].next_key(&mut self.shelf)? {
            Some(key) => *front = Reverse((key, number)),
            None => drop(PeekMut::pop(front)),
        }
        Ok(item)
    }

    #[inline]
    pub fn take(&mut self) -> io::Result<Option<T>> {
        self.take_if(|_| true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Sortable for (u8, u64) {
        type Key = u8;

        fn key(&self) -> u8 {
            self.0
        }
    }

    #[test]
    fn it_sorts_as_a_stable_sort_in_memory_does() {
        for (count, part_items) in [(0, 10), (9, 10), (10, 10), (300_000, 1000)] {
            let mut items: Vec<(u8, u64)> =
                (0..count).map(|at| ((at * at % 251) as u8, at)).collect();
            let mut sorter = Sorter { part_items, ..Sorter::default() };
            for item in &items {
                sorter.push(*item).unwrap();
            }
            let mut sorted = sorter.finish().unwrap();
            items.sort_by_key(|item| item.0);
            assert!(std::iter::from_fn(|| sorted.take().unwrap()).eq(items));
        }
    }
}
