//! The body of a frame: a count, a directory, then the columns back to back.
//!
//! Each directory entry holds its column's end offset and CRC-32C, so one column can be found,
//! checked and decoded without touching the others.

use crc_fast::crc32_iscsi as crc32c;

use crate::error::{Error, Result, ensure};

const COUNT_BYTES: usize = 4;
const ENTRY_BYTES: usize = 8;
/// A body must fit in a JVM array.
const MAX_BYTES: usize = i32::MAX as usize - 16;

fn entry_offset(index: usize) -> usize {
    COUNT_BYTES + index * ENTRY_BYTES
}

pub struct ColumnSetWriter<'a> {
    out: &'a mut Vec<u8>,
    count: usize,
    written: usize,
}

impl<'a> ColumnSetWriter<'a> {
    /// Replaces the contents of `out` with the start of a set of `count` columns.
    pub fn new(out: &'a mut Vec<u8>, count: usize) -> Self {
        out.clear();
        out.extend_from_slice(&(count as u32).to_le_bytes());
        out.resize(entry_offset(count), 0);
        Self { out, count, written: 0 }
    }

    /// Adds the column that `write` appends.
    pub fn push(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        if self.written == self.count {
            return Err(Error::Misuse("more columns than declared"));
        }
        let start = self.out.len();
        write(self.out)?;
        let end = self.out.len();
        if end > MAX_BYTES {
            return Err(Error::TooLarge("one batch encodes to more than the limit of 2 GiB"));
        }
        let entry = u64::from(crc32c(&self.out[start..])) << 32 | end as u64;
        self.out[entry_offset(self.written)..][..ENTRY_BYTES].copy_from_slice(&entry.to_le_bytes());
        self.written += 1;
        Ok(())
    }
}

pub struct ColumnSet<'a> {
    bytes: &'a [u8],
    count: usize,
}

impl<'a> ColumnSet<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let mut set = Self { bytes, count: 0 };
        set.count = set.word(0)? as usize;
        ensure(set.start(set.count)? == bytes.len(), "the columns do not fill their frame")?;
        Ok(set)
    }

    /// Copies the directory and `columns` of a set to their places in `bytes`, which has its length.
    pub fn gather(
        bytes: &mut [u8],
        columns: impl Iterator<Item = usize>,
        fetch: impl Fn(usize, &mut [u8]) -> Result<()>,
    ) -> Result<()> {
        let copy = |bytes: &mut [u8], range: std::ops::Range<usize>| {
            let part = bytes.get_mut(range.clone());
            fetch(range.start, part.ok_or(Error::Corrupt("a column lies outside its frame"))?)
        };
        copy(bytes, 0..COUNT_BYTES)?;
        let count = ColumnSet { bytes, count: 0 }.word(0)? as usize;
        copy(bytes, COUNT_BYTES..entry_offset(count))?;
        for index in columns {
            let set = ColumnSet { bytes, count };
            ensure(index < count, "a column is missing")?;
            let range = set.start(index)?..set.start(index + 1)?;
            copy(bytes, range)?;
        }
        Ok(())
    }

    /// Copies one column out of a set of `length` bytes, and checks it.
    pub fn fetch_column(
        length: usize,
        index: usize,
        fetch: impl Fn(usize, &mut [u8]) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let word = |at: usize| {
            let mut word = [0; 4];
            ensure(at + 4 <= length, "a column directory ends early")?;
            fetch(at, &mut word).map(|()| u32::from_le_bytes(word) as usize)
        };
        let count = word(0)?;
        ensure(index < count, "a column is missing")?;
        let start = if index == 0 { entry_offset(count) } else { word(entry_offset(index - 1))? };
        let end = word(entry_offset(index))?;
        ensure(start < end && end <= length, "a column lies outside its frame")?;
        let mut column = vec![0; end - start];
        fetch(start, &mut column)?;
        let expected = word(entry_offset(index) + 4)?;
        ensure(crc32c(&column) as usize == expected, "a column fails its checksum")?;
        Ok(column)
    }

    /// Checks every column against its checksum.
    pub fn check(&self) -> Result<()> {
        (0..self.count).try_for_each(|index| self.column(index, true).map(drop))
    }

    /// The bytes of one column, checked against its checksum if `verify`.
    pub fn column(&self, index: usize, verify: bool) -> Result<&'a [u8]> {
        ensure(index < self.count, "a column is missing")?;
        let range = self.start(index)?..self.start(index + 1)?;
        let column = self.bytes.get(range).filter(|column| !column.is_empty());
        let column = column.ok_or(Error::Corrupt("a column lies outside its frame"))?;
        let expected = self.word(entry_offset(index) + 4)?;
        ensure(!verify || crc32c(column) == expected, "a column fails its checksum")?;
        Ok(column)
    }

    fn start(&self, index: usize) -> Result<usize> {
        match index {
            0 => Ok(entry_offset(self.count)),
            _ => Ok(self.word(entry_offset(index - 1))? as usize),
        }
    }

    fn word(&self, offset: usize) -> Result<u32> {
        let word = self.bytes.get(offset..).and_then(<[u8]>::first_chunk);
        Ok(u32::from_le_bytes(*word.ok_or(Error::Corrupt("a column directory ends early"))?))
    }
}
