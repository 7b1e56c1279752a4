//! Numbers distinct strings, so that text is one word like any other key of a group.

use std::hash::BuildHasher;
use std::hint::black_box;
use std::sync::{Arc, Weak};

use hashbrown::DefaultHashBuilder;

use super::slots::{PREFETCHED, Slots, UNSEEN};
use super::text::Text;
use super::values::map;
use crate::codec::Entries;
use crate::error::Result;

#[derive(Default)]
pub struct Interner {
    pub entries: Arc<Entries>,
    slots: Slots,
    hasher: DefaultHashBuilder,
    /// The dictionary of the last vector, which the next often shares, and its entries' numbers.
    last_dictionary: Weak<Entries>,
    numbers: Vec<u32>,
}

impl Interner {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn bytes(&self) -> usize {
        self.slots.bytes() + self.entries.bytes() + self.numbers.capacity() * 4
    }

    /// The number of each row. An entry is looked up once, however many rows have it.
    pub fn number(&mut self, text: &Text) -> Result<Vec<i64>> {
        const WANTED: u32 = UNSEEN - 1;
        // A constant must not take the place of the last dictionary.
        if text.codes.len() == 1 {
            return Ok(vec![self.add(text.at(0), self.hash(text.at(0)))?.into()]);
        }
        if self.last_dictionary.as_ptr() != Arc::as_ptr(&text.entries) {
            self.last_dictionary = Arc::downgrade(&text.entries);
            self.numbers.clear();
            self.numbers.resize(text.entries.len(), UNSEEN);
        }
        // There is no branch to mispredict: a slot is overwritten until an entry is wanted.
        let (mut wanted, mut count) = (vec![0; text.codes.len()], 0);
        for &code in &text.codes {
            let number = &mut self.numbers[code as usize];
            wanted[count] = code as usize;
            count += usize::from(*number == UNSEEN);
            *number = WANTED.min(*number);
        }
        for some in wanted[..count].chunks(PREFETCHED) {
            let hashes = map(some, |entry| self.hash(text.entries.entry(entry)));
            self.prefetch(&hashes);
            for (&entry, hash) in some.iter().zip(hashes) {
                self.numbers[entry] = self.add(text.entries.entry(entry), hash)?;
            }
        }
        let numbers = &self.numbers[..];
        Ok(map(&text.codes, |code| i64::from(numbers[code as usize])))
    }

    /// `UNSEEN` if it has not met this string.
    pub fn find(&self, text: &[u8]) -> u32 {
        self.slots.find(self.hash(text), |known| self.entries.entry(known) == text).1
    }

    fn hash(&self, text: &[u8]) -> u32 {
        self.hasher.hash_one(text) as u32
    }

    #[inline(always)]
    fn add(&mut self, text: &[u8], hash: u32) -> Result<u32> {
        let (number, is_new) = self.slots.number(hash, |known| self.entries.entry(known) == text);
        if is_new {
            Arc::make_mut(&mut self.entries).push(text)?;
        }
        Ok(number)
    }

    fn prefetch(&self, hashes: &[u32]) {
        let Entries { data, offsets } = &*self.entries;
        let first_byte = |&hash: &u32| data.get(*offsets.get(self.slots.guess(hash))? as usize);
        black_box(hashes.iter().filter_map(first_byte).fold(0, |all, byte| all ^ byte));
    }
}
