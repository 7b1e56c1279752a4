//! Flat columns, as the codecs take and give them.

use super::load_word;
use crate::error::{Error, Result};

/// A JVM array holds no more.
pub const MAX_ARRAY: usize = i32::MAX as usize - 16;

/// A column's first byte. The JVM uses the same numbers.
pub mod kind {
    pub const BYTES: u8 = 0;
    pub const INTS: u8 = 1;
    pub const LONGS: u8 = 2;
    pub const FLOATS: u8 = 3;
    pub const DOUBLES: u8 = 4;
    pub const STRINGS: u8 = 5;
    /// Stored only: a column of another kind, compressed whole.
    pub(in crate::codec) const ZSTD: u8 = 0x80;
}

#[derive(Clone, Copy, Debug)]
pub enum Column<'a> {
    Bytes(&'a [i8]),
    Ints(&'a [i32]),
    Longs(&'a [i64]),
    Floats(&'a [f32]),
    Doubles(&'a [f64]),
    Strings(Strings<'a>),
}

impl Column<'_> {
    pub fn kind_and_count(&self) -> (u8, usize) {
        match self {
            Self::Bytes(values) => (kind::BYTES, values.len()),
            Self::Ints(values) => (kind::INTS, values.len()),
            Self::Longs(values) => (kind::LONGS, values.len()),
            Self::Floats(values) => (kind::FLOATS, values.len()),
            Self::Doubles(values) => (kind::DOUBLES, values.len()),
            Self::Strings(strings) => (kind::STRINGS, strings.len()),
        }
    }
}

/// Entry `i` is `data[offsets[i]..offsets[i + 1]]`. Without `codes`, the entries are the values.
#[derive(Clone, Copy, Debug)]
pub struct Strings<'a> {
    pub offsets: &'a [i32],
    pub data: &'a [u8],
    pub codes: Option<&'a [i32]>,
}

impl<'a> Strings<'a> {
    pub(crate) fn len(&self) -> usize {
        self.codes.map_or(self.entries(), <[i32]>::len)
    }

    #[inline(always)]
    pub(crate) fn entries(&self) -> usize {
        self.offsets.len().saturating_sub(1)
    }

    #[inline(always)]
    pub(crate) fn entry(&self, at: usize) -> &'a [u8] {
        &self.data[self.offsets[at] as usize..self.offsets[at + 1] as usize]
    }

    #[inline(always)]
    pub(crate) fn longest(&self) -> usize {
        self.offsets.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0) as usize
    }

    /// An entry that is shorter than the key, padded with zeros, and its length in the last byte.
    #[inline(always)]
    pub(crate) fn key<const WORDS: usize>(&self, at: usize) -> [u64; WORDS] {
        static MASKS: [[u8; 32]; 2] = [[0xff; 32], [0; 32]];
        let (start, end) = (self.offsets[at] as usize, self.offsets[at + 1] as usize);
        let mask = &MASKS.as_flattened()[32 - (end - start) % 32..][..WORDS * 8];
        // Plain loops, since `array::from_fn` is not always inlined.
        let mut key = [0; WORDS];
        match self.data.get(start..start + WORDS * 8) {
            Some(text) => {
                for (index, word) in key.iter_mut().enumerate() {
                    *word = load_word(text, index * 8) & load_word(mask, index * 8);
                }
            }
            None => {
                for (index, word) in key.iter_mut().enumerate() {
                    *word = load_word(&self.data[..end], end.min(start + index * 8));
                }
            }
        }
        key[WORDS - 1] |= ((end - start) as u64) << 56;
        key
    }

    /// Copies some entries, in the order given.
    pub(crate) fn pick<'b>(
        &self,
        entries: impl Iterator<Item = usize> + Clone,
        offsets: &'b mut Vec<i32>,
        data: &'b mut Vec<u8>,
    ) -> Result<Strings<'b>> {
        const SHORT: usize = 32;
        let mut total = 0;
        offsets.clear();
        offsets.push(0);
        offsets.extend(entries.clone().map(|at| {
            total += (self.offsets[at + 1] - self.offsets[at]) as usize;
            total as i32
        }));
        if total > MAX_ARRAY {
            return Err(Error::TooLarge("one batch has more text than the limit of 2 GiB"));
        }
        let data = super::prepare(data, total + SHORT)?;
        for (at, bounds) in entries.zip(offsets.windows(2)) {
            let (to, length) = (bounds[0] as usize, (bounds[1] - bounds[0]) as usize);
            // A copy of a fixed size needs no call, and the next entry overwrites the excess.
            match self.data[self.offsets[at] as usize..].first_chunk::<SHORT>() {
                Some(chunk) if length <= SHORT => data[to..][..SHORT].copy_from_slice(chunk),
                _ => data[to..][..length].copy_from_slice(self.entry(at)),
            }
        }
        Ok(Strings { offsets, data: &data[..total], codes: None })
    }

    /// For strings from a caller. The decoder gives only sound ones.
    pub(crate) fn check(&self) -> Result<()> {
        let Self { offsets, data, codes } = *self;
        let ascending = offsets.windows(2).fold(true, |ok, pair| ok & (pair[0] <= pair[1]));
        let covers = offsets.first() == Some(&0) && offsets.last() == Some(&(data.len() as i32));
        let largest = codes.unwrap_or_default().iter().map(|&code| code as u32).max();
        if ascending && covers && largest.is_none_or(|code| (code as usize) < self.entries()) {
            Ok(())
        } else {
            Err(Error::Misuse("string offsets or codes do not match their data"))
        }
    }
}
