//! Encodes batches of flat columns, each by what its data is. See docs/format.md.
//!
//! Decoders treat their input as hostile: they return [`Error::Corrupt`] and never panic.

mod column;
mod decoded;
mod dictionary;
mod floats;
mod fsst;
mod hex;
mod integer;
mod ints;
mod memo;
mod packing;
mod strings;
mod text;

use bytemuck::{Pod, cast_slice_mut};
pub use column::{Column, MAX_ARRAY, Strings, kind};
pub use decoded::{Decoded, Entries, decode_column};
pub use memo::{Memo, Pause};

use crate::error::{Error, Result, ensure};
use crate::format::{ColumnSet, ColumnSetWriter, Cursor, put_count};

const _: () = assert!(cfg!(target_endian = "little"), "columns are stored as they lie in memory");

const ZSTD_LEVEL: i32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    None,
    Auto,
    Zstd,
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
pub(crate) fn load_word(bytes: &[u8], at: usize) -> u64 {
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
    let how = (compression, memo, out);
    match column {
        Column::Bytes(values) => encode_numbers(values, how, ints::encode, ints::encode_raw),
        Column::Ints(values) => encode_numbers(values, how, ints::encode, ints::encode_raw),
        Column::Longs(values) => encode_numbers(values, how, ints::encode, ints::encode_raw),
        Column::Floats(values) => encode_numbers(values, how, floats::encode, floats::encode_raw),
        Column::Doubles(values) => encode_numbers(values, how, floats::encode, floats::encode_raw),
        Column::Strings(strings) => {
            strings.check()?;
            strings::encode(strings, compression, how.1, how.2)?;
        }
    }
    Ok(())
}

fn encode_numbers<T>(
    values: &[T],
    (compression, memo, out): (Compression, &mut Memo, &mut Vec<u8>),
    encode: fn(&[T], &mut Pause, &mut Vec<u8>) -> bool,
    copy: fn(&[T], &mut Vec<u8>),
) {
    let Memo { packing, dictionary, .. } = memo;
    let start = out.len();
    if compression != Compression::None {
        // Nothing but a dictionary may shrink these, so it gets its turn with the other schemes.
        let shrunk =
            packing.attempt(values.len(), || encode(values, dictionary, out).then_some(()));
        if shrunk.is_none() {
            *dictionary = Pause::default();
        }
    }
    if out.len() == start {
        copy(values, out);
    }
}

pub enum Found<'a> {
    Decoded(Column<'a>),
    /// Numbers that would not shrink, in the batch's own bytes, at any alignment.
    Raw {
        kind: u8,
        count: usize,
        bytes: &'a [u8],
    },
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
        match self.find(index, usize::MAX, scratch)? {
            Found::Decoded(column) => Ok(column),
            Found::Raw { .. } => unreachable!("no column is that long"),
        }
    }

    /// Decodes a column, unless it is at least `min_raw_bytes` of numbers that need no decoding.
    pub fn find<'s>(
        &self,
        index: usize,
        min_raw_bytes: usize,
        scratch: &'s mut Scratch,
    ) -> Result<Found<'s>>
    where
        'a: 's,
    {
        let Scratch { words, offsets, codes, text, inflated } = scratch;
        let (kind, count, mut input) =
            begin(self.set.column(index, self.verify)?, self.limit, inflated)?;
        if let Some(bytes) = raw_numbers(kind, count, input.rest())
            && bytes.len() >= min_raw_bytes
        {
            return Ok(Found::Raw { kind, count, bytes });
        }
        let input = &mut input;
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
        input.end()?;
        Ok(Found::Decoded(column))
    }
}

/// A column's kind, its count and its sequence.
fn begin<'s>(
    mut bytes: &'s [u8],
    limit: usize,
    inflated: &'s mut Vec<u8>,
) -> Result<(u8, usize, Cursor<'s>)> {
    if let [kind::ZSTD, rest @ ..] = bytes {
        let mut input = Cursor::new(rest);
        let plain = prepare(inflated, input.count(limit.saturating_mul(9))?)?;
        let written = zstd::bulk::decompress_to_buffer(input.rest(), &mut *plain);
        ensure(written.is_ok_and(|written| written == plain.len()), "zstd data does not decode")?;
        bytes = plain;
    }
    let mut input = Cursor::new(bytes);
    Ok((input.byte()?, input.count(limit)?, input))
}

fn raw_numbers(kind: u8, count: usize, sequence: &[u8]) -> Option<&[u8]> {
    let (bytes, width) = match kind {
        kind::INTS => (ints::raw(sequence)?, 4),
        kind::LONGS => (ints::raw(sequence)?, 8),
        kind::FLOATS => (floats::raw(sequence)?, 4),
        kind::DOUBLES => (floats::raw(sequence)?, 8),
        _ => return None,
    };
    (Some(bytes.len()) == count.checked_mul(width)).then_some(bytes)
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
