//! Numbers the distinct rows of some values, in the order that they first appear.
//!
//! Values are equal if their bits are. The planner normalises floats where SQL needs that.

use std::hash::BuildHasher;
use std::hint::black_box;
use std::mem::replace;

use hashbrown::{DefaultHashBuilder, HashMap};

use super::direct::DirectIndex;
use super::layout::Kind;
use super::slots::{PREFETCHED, Slots, UNSEEN};
use super::table::{Table, Words};
use super::values::{Values, at, gather};
use crate::error::Result;

pub struct Groups {
    /// The keys of each group.
    pub table: Table,
    slots: Slots,
    seed: u64,
    /// Spares most rows the hashing, while the keys lie close together.
    direct: DirectIndex,
    /// The number of that index, and all the others. See [`Self::use_index`].
    index: usize,
    idle: HashMap<usize, DirectIndex>,
    /// Takes the place of all those if the only key is text: the group of null, then of each string.
    of_strings: Vec<u32>,
}

impl Groups {
    pub fn new(kinds: &[Kind]) -> Self {
        let (slots, direct, idle, of_strings) = Default::default();
        let seed = DefaultHashBuilder::default().hash_one(0);
        Self { table: Table::new(kinds), slots, seed, direct, index: 0, idle, of_strings }
    }

    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn bytes(&self) -> usize {
        self.table.bytes()
            + self.slots.bytes()
            + self.direct.bytes()
            + self.idle.values().map(DirectIndex::bytes).sum::<usize>()
            + self.of_strings.capacity() * 4
    }

    /// Each grouping set has a direct index of its own, since it leaves other keys null.
    pub fn use_index(&mut self, index: usize) {
        if index != self.index {
            let next = self.idle.remove(&index).unwrap_or_default();
            self.idle.insert(replace(&mut self.index, index), replace(&mut self.direct, next));
        }
    }

    /// The group of each row.
    pub fn assign(&mut self, keys: &[&Values], rows: usize) -> Result<Vec<u32>> {
        let columns = self.table.encode(keys)?;
        if let Some(strings) = self.table.only_strings() {
            return Ok(self.assign_strings(&columns[0], strings, rows));
        }
        let Some(places) = self.direct.places(&columns, rows) else {
            return Ok(self.assign_hashed(&columns, rows));
        };
        let mut groups = gather(&self.direct.groups, &places);
        if groups.iter().fold(false, |any, &group| any | (group == UNSEEN)) {
            self.assign_unseen(&columns, &places);
            groups = gather(&self.direct.groups, &places);
        }
        Ok(groups)
    }

    /// The group of each row, or `UNSEEN`. It is not for a table whose only key is text.
    pub fn find(&self, columns: &[Words], rows: usize) -> Vec<u32> {
        let Table { words, width, .. } = &self.table;
        let rows = self.table.rows_of(columns, rows);
        let hashes: Vec<u32> =
            rows.chunks_exact(*width).map(|row| hash_of(self.seed, row)).collect();
        let find = |(row, &hash): (&[i64], &u32)| {
            self.slots
                .find(hash, |group| words[group * width..].iter().zip(row).all(|(a, b)| a == b))
                .1
        };
        rows.chunks_exact(*width).zip(&hashes).map(find).collect()
    }

    /// Fills the places of the direct index that these rows are the first to have.
    fn assign_unseen(&mut self, columns: &[Words], places: &[u32]) {
        let mut firsts = Vec::new();
        for (row, &place) in places.iter().enumerate() {
            let group = &mut self.direct.groups[place as usize];
            if *group == UNSEEN {
                *group = 0;
                firsts.push(row);
            }
        }
        let of_firsts = |flags: &[u8]| firsts.iter().map(|&row| at(flags, row)).collect();
        let nulls: Vec<Vec<u8>> = (columns.iter())
            .map(
                |column| if column.nulls.is_empty() { Vec::new() } else { of_firsts(column.nulls) },
            )
            .collect();
        let columns: Vec<_> = (columns.iter().zip(&nulls))
            .map(|(column, nulls)| Words {
                words: firsts.iter().map(|&row| at(&column.words, row)).collect(),
                nulls,
            })
            .collect();
        for (row, group) in firsts.iter().zip(self.assign_hashed(&columns, firsts.len())) {
            self.direct.groups[places[*row] as usize] = group;
        }
    }

    fn assign_strings(&mut self, key: &Words, strings: usize, rows: usize) -> Vec<u32> {
        self.of_strings.resize(strings + 1, UNSEEN);
        let (of_strings, words) = (&mut self.of_strings[..], &mut self.table.words);
        let mut group_of = |number: i64, is_null: bool| {
            let group = &mut of_strings[if is_null { 0 } else { number as usize + 1 }];
            if *group == UNSEEN {
                *group = (words.len() / 2) as u32;
                words.extend(if is_null { [0, 1] } else { [number, 0] });
            }
            *group
        };
        match (&key.words[..], key.nulls) {
            (&[number], nulls) => vec![group_of(number, nulls.contains(&1)); rows],
            (numbers, []) => numbers.iter().map(|&number| group_of(number, false)).collect(),
            (numbers, nulls) => numbers
                .iter()
                .zip(nulls)
                .map(|(&number, &flag)| group_of(number, flag != 0))
                .collect(),
        }
    }

    fn assign_hashed(&mut self, columns: &[Words], rows: usize) -> Vec<u32> {
        let rows = self.table.rows_of(columns, rows);
        // With a constant width, keys are hashed and compared with no loop.
        match self.table.width {
            2 => self.look_up(&rows, 2),
            3 => self.look_up(&rows, 3),
            4 => self.look_up(&rows, 4),
            width => self.look_up(&rows, width),
        }
    }

    #[inline(always)]
    fn look_up(&mut self, rows: &[i64], width: usize) -> Vec<u32> {
        let (mut groups, mut hashes) = (Vec::with_capacity(rows.len() / width), [0; PREFETCHED]);
        let words = &mut self.table.words;
        for some in rows.chunks(PREFETCHED * width) {
            let hashes = &mut hashes[..some.len() / width];
            for (hash, row) in hashes.iter_mut().zip(some.chunks_exact(width)) {
                *hash = hash_of(self.seed, row);
            }
            // This loop has no branch to mispredict, so the cache misses of its rows overlap.
            let key_of = |&hash: &u32| words.get(self.slots.guess(hash) * width);
            black_box(hashes.iter().filter_map(key_of).fold(0, |all, word| all ^ word));
            for (&hash, row) in hashes.iter().zip(some.chunks_exact(width)) {
                let (group, is_new) = self.slots.number(hash, |group| {
                    words[group * width..][..width].iter().zip(row).all(|(a, b)| a == b)
                });
                if is_new {
                    words.extend_from_slice(row);
                }
                groups.push(group);
            }
        }
        groups
    }
}

#[inline(always)]
fn hash_of(seed: u64, words: &[i64]) -> u32 {
    let mix = |hash: u64, &word: &i64| {
        let product = u128::from(hash ^ word as u64) * 0x9E37_79B9_7F4A_7C15;
        (product >> 64) as u64 ^ product as u64
    };
    words.iter().fold(seed, mix) as u32
}
