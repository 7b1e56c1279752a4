//! Vectors of byte strings. Each is a dictionary, so a function can look at a repeated value once.

use std::sync::Arc;

use super::values::{Data, Values, at, raise};
use crate::codec::Entries;
use crate::error::{Error, Result};

/// A kernel's result would pass its limit of bytes, so the pipeline gives it fewer rows.
pub const OVER_LIMIT: Error = Error::TooLarge("one value is over the limit of 2 GiB");

#[derive(Clone)]
pub struct Text {
    pub entries: Arc<Entries>,
    pub codes: Vec<i32>,
}

impl Text {
    /// With a row for each entry.
    pub fn flat(entries: Entries) -> Self {
        Self { codes: (0..entries.len() as i32).collect(), entries: Arc::new(entries) }
    }

    #[inline(always)]
    pub fn at(&self, row: usize) -> &[u8] {
        self.entries.entry(at(&self.codes, row) as usize)
    }

    /// Whether to look at each entry once, rather than at each row.
    pub fn is_dense(&self) -> bool {
        self.entries.len() <= self.codes.len()
    }

    pub fn spread<T: Copy>(&self, of_entries: &[T]) -> Vec<T> {
        self.codes.iter().map(|&code| of_entries[code as usize]).collect()
    }

    /// A function of each row's bytes.
    #[inline(always)]
    pub fn map<T: Copy>(&self, mut function: impl FnMut(&[u8]) -> T) -> Vec<T> {
        if self.is_dense() {
            self.spread(&self.entries.iter().map(function).collect::<Vec<_>>())
        } else {
            self.codes.iter().map(|&code| function(self.entries.entry(code as usize))).collect()
        }
    }

    /// The flag that `check` gives each row. No row of plain ASCII needs a look.
    pub fn flags_outside_ascii(&self, check: impl Fn(&[u8]) -> u8) -> Vec<u8> {
        if self.is_dense() && self.entries.data.is_ascii() {
            return Vec::new();
        }
        self.map(|text| if text.is_ascii() { 0 } else { check(text) })
    }

    /// With only the entries that some row has, each once.
    pub fn compacted(&self) -> Result<Self> {
        let (mut places, mut used) = (vec![-1; self.entries.len()], Vec::new());
        let place_of = |&code: &i32| {
            let place = &mut places[code as usize];
            if *place < 0 {
                *place = used.len() as i32;
                used.push(code);
            }
            *place
        };
        let codes = self.codes.iter().map(place_of).collect();
        Ok(Self { entries: Arc::new(self.entries.pick(&used)?), codes })
    }
}

/// Makes `count` strings. `write` appends the bytes of one, and returns its flag.
#[inline(always)]
pub fn build(
    count: usize,
    most_bytes: usize,
    mut write: impl FnMut(usize, &mut Vec<u8>) -> u8,
) -> Result<(Entries, Vec<u8>)> {
    let (mut entries, mut flags) = (Entries::default(), Vec::with_capacity(count));
    entries.offsets.reserve(count);
    for index in 0..count {
        flags.push(write(index, &mut entries.data));
        if entries.data.len() > most_bytes {
            return Err(OVER_LIMIT);
        }
        entries.offsets.push(entries.data.len() as i32);
    }
    Ok((entries, flags))
}

/// A new string for each of these. `write` appends its bytes, and returns its flag.
#[inline(always)]
pub fn rewrite(
    values: &Values,
    most_bytes: usize,
    mut write: impl FnMut(&[u8], &mut Vec<u8>) -> u8,
) -> Result<Values> {
    let text = values.data.text()?;
    let is_dense = text.is_dense();
    let count = if is_dense { text.entries.len() } else { text.codes.len() };
    let (entries, found) = build(count, most_bytes, |index, out| {
        write(if is_dense { text.entries.entry(index) } else { text.at(index) }, out)
    })?;
    let (result, found) = if !is_dense {
        (Text::flat(entries), found)
    } else {
        let is_clean = found.iter().all(|&flag| flag == 0);
        let found = if is_clean { Vec::new() } else { text.spread(&found) };
        (Text { entries: Arc::new(entries), codes: text.codes.clone() }, found)
    };
    Ok(Values::new(Data::Text(result), raise(values.flags.clone(), found)))
}
