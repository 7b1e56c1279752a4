//! Numbers distinct strings, so that text is one word like any other key of a group.

use std::hash::BuildHasher;
use std::hint::black_box;

use hashbrown::DefaultHashBuilder;

use super::slots::{AHEAD, Slots, UNSEEN};
use super::values::{Text, map};
use crate::codec::Entries;
use crate::error::Result;

#[derive(Default)]
pub struct Interner {
    pub entries: Entries,
    slots: Slots,
    hasher: DefaultHashBuilder,
}

impl Interner {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    pub fn bytes(&self) -> usize {
        self.slots.bytes() + self.entries.data.capacity() + self.entries.offsets.capacity() * 4
    }

    /// The number of each row. An entry is looked up once, however many rows have it.
    pub fn number(&mut self, text: &Text) -> Result<Vec<i64>> {
        let strings = text.entries.strings();
        let mut is_used = vec![false; strings.entries()];
        text.codes.iter().for_each(|&code| is_used[code as usize] = true);
        let used: Vec<_> = (0..is_used.len()).filter(|&entry| is_used[entry]).collect();
        let mut numbers = vec![UNSEEN; is_used.len()];
        for entries in used.chunks(AHEAD) {
            let hashes = map(entries, |entry| self.hasher.hash_one(strings.entry(entry)) as u32);
            self.read_ahead(&hashes);
            for (&entry, hash) in entries.iter().zip(hashes) {
                numbers[entry] = self.find(hash, strings.entry(entry))?;
            }
        }
        Ok(map(&text.codes, |code| i64::from(numbers[code as usize])))
    }

    fn read_ahead(&self, hashes: &[u32]) {
        let Entries { data, offsets } = &self.entries;
        let first_byte = |&hash: &u32| data.get(*offsets.get(self.slots.guess(hash))? as usize);
        black_box(hashes.iter().filter_map(first_byte).fold(0, |all, byte| all ^ byte));
    }

    fn find(&mut self, hash: u32, text: &[u8]) -> Result<u32> {
        let known = self.entries.strings();
        let (number, is_new) = self.slots.number(hash, |number| known.entry(number) == text);
        if is_new {
            self.entries.push(text)?;
        }
        Ok(number)
    }
}
