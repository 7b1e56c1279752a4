//! Each top-level column's count of nulls, and its least and greatest value, in one batch.
//!
//! They are the batch's last two flat columns: three longs for each field, and two strings.

use std::sync::Arc;

use multiversion::multiversion;

use super::batch::{Batch, MISMATCH};
use super::values::{ordered, range};
use crate::codec::{Column, Decoded, Entries, Strings, load_word};
use crate::error::{Error, Result, ensure};

/// Of text, only this many bytes are kept.
pub const KEY_BYTES: usize = 32;
const MAX_VALUES: usize = 1 << 24;
const UNKNOWN: (i64, i64) = (i64::MIN, i64::MAX);

/// What a flat column is to the statistics. The JVM uses the same numbers.
pub mod role {
    /// Begins a field.
    pub const NULLS: i32 = 1;
    /// A null's slot must repeat another number.
    pub const VALUES: i32 = 2;
    /// Of wide decimals.
    pub const HIGH_HALVES: i32 = 3;
}

#[derive(Default)]
pub struct Collector {
    numbers: Vec<i64>,
    keys: Vec<[Vec<u8>; 2]>,
    nulls: Vec<i8>,
}

impl Collector {
    /// Takes each flat column of a batch in turn.
    pub fn observe(&mut self, role: i32, column: Column) {
        let (least, most) = match (role, column) {
            (role::NULLS, Column::Bytes(flags)) => {
                self.numbers.extend([
                    flags.iter().filter(|&&flag| flag != 0).count() as i64,
                    UNKNOWN.0,
                    UNKNOWN.1,
                ]);
                self.keys.push(Default::default());
                return flags.clone_into(&mut self.nulls);
            }
            (role::VALUES, Column::Bytes(values)) => range(values, i64::from),
            (role::VALUES, Column::Ints(values)) => range(values, i64::from),
            (role::VALUES, Column::Longs(values)) => range(values, |value| value),
            (role::VALUES, Column::Floats(values)) => range(values, |value| ordered(value.into())),
            (role::VALUES, Column::Doubles(values)) => range(values, ordered),
            (role::VALUES, Column::Strings(strings)) => {
                self.keys.pop();
                return self.keys.push(text_range(strings, &self.nulls).map(<[u8]>::to_vec));
            }
            (role::HIGH_HALVES, Column::Longs(highs)) if highs.iter().any(|&high| high != 0) => {
                UNKNOWN
            }
            _ => return,
        };
        if let [.., low, high] = &mut self.numbers[..] {
            (*low, *high) = (least, most);
        }
    }

    pub fn finish(self) -> Result<[Decoded; 2]> {
        let mut keys = Entries::default();
        self.keys.as_flattened().iter().try_for_each(|key| keys.push(key))?;
        Ok([Decoded::Longs(self.numbers), Decoded::Strings(Arc::new(keys), None)])
    }
}

pub fn key_of(text: &[u8]) -> &[u8] {
    &text[..text.len().min(KEY_BYTES)]
}

/// A string's first bytes, as a number that sorts like them.
#[inline(always)]
pub fn prefix(strings: Strings, entry: usize) -> u64 {
    let (start, end) = (strings.offsets[entry] as usize, strings.offsets[entry + 1] as usize);
    load_word(strings.data, start).swap_bytes()
        & !u64::MAX.unbounded_shr(((end - start).min(8) * 8) as u32)
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn text_range<'a>(strings: Strings<'a>, nulls: &[i8]) -> [&'a [u8]; 2] {
    // A dictionary's entry for nulls is empty, and it is the only one that no other row may use.
    let is_coded = strings.codes.is_some();
    let has_empty = strings.codes.is_none_or(|codes| {
        let is_empty = |(row, &code): (usize, &i32)| {
            nulls.get(row) == Some(&0) && strings.entry(code as usize).is_empty()
        };
        nulls.is_empty() || codes.iter().enumerate().any(is_empty)
    });
    let (mut least, mut most) = ((u64::MAX, &[0xff; KEY_BYTES][..]), (0, &[][..]));
    for entry in 0..strings.entries() {
        // Most values are placed by their first eight bytes alone.
        let prefix = prefix(strings, entry);
        if prefix <= least.0 || prefix >= most.0 {
            let key = (prefix, key_of(strings.entry(entry)));
            let is_null = if is_coded {
                key.1.is_empty() && !has_empty
            } else {
                nulls.get(entry).is_some_and(|&flag| flag != 0)
            };
            if !is_null {
                (least, most) = (least.min(key), most.max(key));
            }
        }
    }
    [least.1, most.1]
}

pub struct Statistics {
    numbers: Vec<i64>,
    keys: Option<Decoded>,
    first_column: usize,
}

impl Statistics {
    pub fn read(batch: &Batch, first_column: usize) -> Result<Self> {
        match batch.decode(first_column, MAX_VALUES)? {
            Decoded::Longs(numbers) => Ok(Self { numbers, keys: None, first_column }),
            _ => Err(Error::Corrupt(MISMATCH)),
        }
    }

    /// The count of nulls, the least number and the greatest.
    pub fn of(&self, ordinal: usize) -> Result<[i64; 3]> {
        self.numbers.as_chunks().0.get(ordinal).copied().ok_or(Error::Corrupt(MISMATCH))
    }

    /// The keys of the least and the greatest text.
    pub fn keys(&mut self, batch: &Batch, ordinal: usize) -> Result<[&[u8]; 2]> {
        let keys = match self.keys.take() {
            Some(keys) => keys,
            None => batch.decode(self.first_column + 1, MAX_VALUES)?,
        };
        let Column::Strings(keys) = self.keys.insert(keys).column() else {
            return Err(Error::Corrupt(MISMATCH));
        };
        ensure(ordinal * 2 + 1 < keys.len(), MISMATCH)?;
        Ok([0, 1].map(|end| {
            keys.entry(
                keys.codes.map_or(ordinal * 2 + end, |codes| codes[ordinal * 2 + end] as usize),
            )
        }))
    }
}
