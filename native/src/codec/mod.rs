//! Encodes batches of flat columns, each by what its data is. See docs/format.md.
//!
//! Decoders treat their input as hostile: they return [`Error::Corrupt`] and never panic.

mod dictionary;
mod floats;
mod fsst;
mod hex;
mod integer;
mod ints;
mod packing;
mod strings;
mod text;

use bytemuck::{Pod, cast_slice_mut};
pub use text::Memo;

use crate::error::{Error, Result, ensure};
use crate::format::{ColumnSet, ColumnSetWriter, Cursor, put_count};

const _: () = assert!(cfg!(target_endian = "little"), "columns are stored as they lie in memory");

/// A column's first byte. The JVM uses the same numbers.
pub mod kind {
    pub const BYTES: u8 = 0;
    pub const INTS: u8 = 1;
    pub const LONGS: u8 = 2;
    pub const FLOATS: u8 = 3;
    pub const DOUBLES: u8 = 4;
    pub const STRINGS: u8 = 5;
    /// Stored only: a column of another kind, compressed whole.
    pub(super) const ZSTD: u8 = 0x80;
}

const ZSTD_LEVEL: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Auto,
    Zstd,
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

/// Entry `i` is `data[offsets[i]..offsets[i + 1]]`. Without `codes`, the entries are the values.
#[derive(Clone, Copy, Debug)]
pub struct Strings<'a> {
    pub offsets: &'a [i32],
    pub data: &'a [u8],
    pub codes: Option<&'a [i32]>,
}

impl Column<'_> {
    pub fn kind_and_count(&self) -> (u8, usize) {
        match self {
            Self::Bytes(values) => (kind::BYTES, values.len()),
            Self::Ints(values) => (kind::INTS, values.len()),
            Self::Longs(values) => (kind::LONGS, values.len()),
            Self::Floats(values) => (kind::FLOATS, values.len()),
            Self::Doubles(values) => (kind::DOUBLES, values.len()),
            Self::Strings(Strings { offsets, codes, .. }) => {
                (kind::STRINGS, codes.map_or(offsets.len().saturating_sub(1), <[i32]>::len))
            }
        }
    }
}

/// Buffers for one column at a time, reused so that they stay in the processor's cache.
#[derive(Default)]
pub struct Scratch {
    pub(crate) words: Vec<u64>,
    pub(crate) offsets: Vec<i32>,
    pub(crate) codes: Vec<i32>,
    pub(crate) text: Vec<u8>,
    inflated: Vec<u8>,
}

impl Scratch {
    pub fn capacity(&self) -> usize {
        self.words.capacity() * 8
            + (self.offsets.capacity() + self.codes.capacity()) * 4
            + self.text.capacity()
            + self.inflated.capacity()
    }
}

/// Like [`prepare`], for one aligned buffer that serves numbers of every width.
pub(crate) fn prepare_as<T: Pod>(words: &mut Vec<u64>, count: usize) -> Result<&mut [T]> {
    let words = prepare(words, (count * size_of::<T>()).div_ceil(8))?;
    Ok(&mut cast_slice_mut(words)[..count])
}

/// The first `count` slots of `buffer`, grown if need be, with unspecified contents.
pub(crate) fn prepare<T: Pod>(buffer: &mut Vec<T>, count: usize) -> Result<&mut [T]> {
    if buffer.len() < count {
        buffer.clear();
        buffer.try_reserve_exact(count).map_err(|_| Error::OutOfMemory(count * size_of::<T>()))?;
        buffer.resize(count, T::zeroed());
    }
    Ok(&mut buffer[..count])
}

/// Eight bytes from `at`, with zeros past the end.
#[inline(always)]
fn load_word(bytes: &[u8], at: usize) -> u64 {
    match bytes[at..].first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => bytes[at..].iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

pub struct BatchWriter<'a> {
    set: ColumnSetWriter<'a>,
    compression: Compression,
}

impl<'a> BatchWriter<'a> {
    /// Replaces the contents of `out` with a batch, complete once `columns` have been pushed.
    pub fn new(out: &'a mut Vec<u8>, columns: usize, compression: Compression) -> Self {
        Self { set: ColumnSetWriter::new(out, columns), compression }
    }

    pub fn push(&mut self, column: Column, memo: &mut Memo) -> Result<()> {
        let compression = self.compression;
        self.set.push(|out| {
            let start = out.len();
            encode_column(column, compression, memo, out)?;
            if compression == Compression::Zstd {
                let plain = out.len() - start;
                let compressed = zstd::bulk::compress(&out[start..], ZSTD_LEVEL)?;
                if compressed.len() + 8 < plain - plain / 32 {
                    out.truncate(start);
                    out.push(kind::ZSTD);
                    put_count(out, plain);
                    out.extend_from_slice(&compressed);
                }
            }
            Ok(())
        })
    }
}

fn encode_column(
    column: Column,
    compression: Compression,
    memo: &mut Memo,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (kind, count) = column.kind_and_count();
    out.push(kind);
    put_count(out, count);
    match (column, compression) {
        (Column::Bytes(values), Compression::None) => ints::encode_raw(values, out),
        (Column::Ints(values), Compression::None) => ints::encode_raw(values, out),
        (Column::Longs(values), Compression::None) => ints::encode_raw(values, out),
        (Column::Floats(values), Compression::None) => floats::encode_raw(values, out),
        (Column::Doubles(values), Compression::None) => floats::encode_raw(values, out),
        (Column::Bytes(values), _) => ints::encode(values, out),
        (Column::Ints(values), _) => ints::encode(values, out),
        (Column::Longs(values), _) => ints::encode(values, out),
        (Column::Floats(values), _) => floats::encode(values, out),
        (Column::Doubles(values), _) => floats::encode(values, out),
        (Column::Strings(strings), _) => strings::encode(strings, compression, memo, out)?,
    }
    Ok(())
}

pub struct BatchReader<'a> {
    set: ColumnSet<'a>,
    verify: bool,
    limit: usize,
}

impl<'a> BatchReader<'a> {
    /// Opens a batch whose columns hold at most `limit` values, or bytes of text, each.
    ///
    /// Without `verify` checksums are skipped, for bytes that never left this process's memory.
    pub fn open(bytes: &'a [u8], verify: bool, limit: usize) -> Result<Self> {
        Ok(Self { set: ColumnSet::open(bytes)?, verify, limit })
    }

    pub fn column<'s>(&self, index: usize, scratch: &'s mut Scratch) -> Result<Column<'s>>
    where
        'a: 's,
    {
        let mut bytes = self.set.column(index, self.verify)?;
        let Scratch { words, offsets, codes, text, inflated } = scratch;
        if let [kind::ZSTD, rest @ ..] = bytes {
            let mut input = Cursor::new(rest);
            let plain = prepare(inflated, input.count(self.limit.saturating_mul(9))?)?;
            let written = zstd::bulk::decompress_to_buffer(input.rest(), &mut *plain);
            ensure(
                written.is_ok_and(|written| written == plain.len()),
                "zstd data does not decode",
            )?;
            bytes = plain;
        }
        let input = &mut Cursor::new(bytes);
        let (kind, count) = (input.byte()?, input.count(self.limit)?);
        let column = match kind {
            kind::BYTES => Column::Bytes(numbers(words, count, input, ints::decode)?),
            kind::INTS => Column::Ints(numbers(words, count, input, ints::decode)?),
            kind::LONGS => Column::Longs(numbers(words, count, input, ints::decode)?),
            kind::FLOATS => Column::Floats(numbers(words, count, input, floats::decode)?),
            kind::DOUBLES => Column::Doubles(numbers(words, count, input, floats::decode)?),
            kind::STRINGS => {
                Column::Strings(strings::decode(input, count, self.limit, offsets, codes, text)?)
            }
            _ => return Err(Error::Corrupt("unknown column kind")),
        };
        ensure(input.rest().is_empty(), "a column has bytes left over")?;
        Ok(column)
    }
}

fn numbers<'s, T: Pod>(
    words: &'s mut Vec<u64>,
    count: usize,
    input: &mut Cursor,
    decode: fn(&mut Cursor, &mut [T]) -> Result<()>,
) -> Result<&'s [T]> {
    let values = prepare_as(words, count)?;
    decode(input, values)?;
    Ok(values)
}
