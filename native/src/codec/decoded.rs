//! Decoded columns that own their values, for a reader that needs several at once.

use std::sync::Arc;

use bytemuck::Pod;

use super::{BatchReader, Column, Strings, begin, floats, ints, kind, prepare, strings};
use crate::error::{Error, Result};
use crate::format::Cursor;

pub enum Decoded {
    Bytes(Vec<i8>),
    Ints(Vec<i32>),
    Longs(Vec<i64>),
    Floats(Vec<f32>),
    Doubles(Vec<f64>),
    Strings(Arc<Entries>, Option<Vec<i32>>),
}

/// Byte strings, end to end.
#[derive(Clone)]
pub struct Entries {
    pub offsets: Vec<i32>,
    pub data: Vec<u8>,
}

impl Default for Entries {
    fn default() -> Self {
        Self { offsets: vec![0], data: Vec::new() }
    }
}

impl Entries {
    #[inline(always)]
    pub fn strings(&self) -> Strings<'_> {
        Strings { offsets: &self.offsets, data: &self.data, codes: None }
    }

    #[inline(always)]
    #[expect(clippy::len_without_is_empty)]
    pub fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline(always)]
    pub fn entry(&self, index: usize) -> &[u8] {
        self.strings().entry(index)
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.offsets.windows(2).map(|ends| &self.data[ends[0] as usize..ends[1] as usize])
    }

    /// The memory that it takes.
    pub fn bytes(&self) -> usize {
        self.data.capacity() + self.offsets.capacity() * 4
    }

    /// Drops all entries but these, which are in ascending order.
    pub fn keep(&mut self, kept: &[u32]) {
        let (mut offsets, mut end) = (Vec::with_capacity(kept.len() + 1), 0);
        offsets.push(0);
        for &index in kept {
            let bytes =
                self.offsets[index as usize] as usize..self.offsets[index as usize + 1] as usize;
            self.data.copy_within(bytes.clone(), end);
            end += bytes.len();
            offsets.push(end as i32);
        }
        self.data.truncate(end);
        self.offsets = offsets;
    }

    pub fn push(&mut self, entry: &[u8]) -> Result<()> {
        self.data.extend_from_slice(entry);
        let end = i32::try_from(self.data.len());
        self.offsets.push(end.map_err(|_| Error::TooLarge("text is over the limit of 2 GiB"))?);
        Ok(())
    }

    /// Copies of some entries, in the order given.
    pub fn pick(&self, codes: &[i32]) -> Result<Self> {
        let mut picked = Self::default();
        let entries = codes.iter().map(|&code| code as usize);
        let length =
            self.strings().pick(entries, &mut picked.offsets, &mut picked.data)?.data.len();
        picked.data.truncate(length);
        Ok(picked)
    }
}

impl Decoded {
    pub fn column(&self) -> Column<'_> {
        match self {
            Self::Bytes(values) => Column::Bytes(values),
            Self::Ints(values) => Column::Ints(values),
            Self::Longs(values) => Column::Longs(values),
            Self::Floats(values) => Column::Floats(values),
            Self::Doubles(values) => Column::Doubles(values),
            Self::Strings(entries, codes) => {
                Column::Strings(Strings { codes: codes.as_deref(), ..entries.strings() })
            }
        }
    }

    pub fn count(&self) -> usize {
        self.column().kind_and_count().1
    }

    /// The values at some indexes.
    pub fn gather(&self, rows: &[u32]) -> Self {
        fn at<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
            rows.iter().map(|&row| values[row as usize]).collect()
        }
        match self {
            Self::Bytes(values) => Self::Bytes(at(values, rows)),
            Self::Ints(values) => Self::Ints(at(values, rows)),
            Self::Longs(values) => Self::Longs(at(values, rows)),
            Self::Floats(values) => Self::Floats(at(values, rows)),
            Self::Doubles(values) => Self::Doubles(at(values, rows)),
            Self::Strings(entries, codes) => {
                let plain = || rows.iter().map(|&row| row as i32).collect();
                let codes = codes.as_ref().map_or_else(plain, |codes| at(codes, rows));
                Self::Strings(entries.clone(), Some(codes))
            }
        }
    }
}

impl BatchReader<'_> {
    pub fn decoded(&self, index: usize) -> Result<Decoded> {
        decode_column(self.set.column(index, self.verify)?, self.limit)
    }
}

/// From the bytes of one column, which holds at most `limit` values, or bytes of text.
pub fn decode_column(bytes: &[u8], limit: usize) -> Result<Decoded> {
    let mut inflated = Vec::new();
    let (kind, count, mut input) = begin(bytes, limit, &mut inflated)?;
    let decoded = match kind {
        kind::BYTES => Decoded::Bytes(numbers(count, &mut input, ints::decode)?),
        kind::INTS => Decoded::Ints(numbers(count, &mut input, ints::decode)?),
        kind::LONGS => Decoded::Longs(numbers(count, &mut input, ints::decode)?),
        kind::FLOATS => Decoded::Floats(numbers(count, &mut input, floats::decode)?),
        kind::DOUBLES => Decoded::Doubles(numbers(count, &mut input, floats::decode)?),
        kind::STRINGS => {
            let (mut offsets, mut codes, mut data) = (Vec::new(), Vec::new(), Vec::new());
            let mut text = Cursor::new(input.rest());
            let found =
                strings::decode(&mut text, count, limit, &mut offsets, &mut codes, &mut data)?;
            let (is_coded, length) = (found.codes.is_some(), found.data.len());
            let used = input.rest().len() - text.rest().len();
            // Text that is stored as it is comes last, and has not been copied.
            let stored = input.take(used)?;
            if data.is_empty() {
                data.extend_from_slice(&stored[used - length..]);
            }
            data.truncate(length);
            Decoded::Strings(Arc::new(Entries { offsets, data }), is_coded.then_some(codes))
        }
        _ => return Err(Error::Corrupt("unknown column kind")),
    };
    input.end()?;
    Ok(decoded)
}

fn numbers<T: Pod>(
    count: usize,
    input: &mut Cursor,
    decode: fn(&mut Cursor, &mut [T]) -> Result<()>,
) -> Result<Vec<T>> {
    let mut values = Vec::new();
    decode(input, prepare(&mut values, count)?)?;
    Ok(values)
}
