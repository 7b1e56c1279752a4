use std::borrow::Cow;

use crate::codec::prepare;
use crate::error::{Error, Result};
use crate::format::ColumnSet;
use crate::memory::{Charge, FileMap, Region};
use crate::spill::Source;

const OUTSIDE: Error = Error::Corrupt("a frame lies outside its block");

/// Immutable bytes, freed when the last lease or running call lets go of them.
pub struct Block {
    pub(super) bytes: Bytes,
    /// Whether the bytes were encoded in this process and have stayed in its memory.
    pub(super) trusted: bool,
    // Declared after `bytes`, so that memory is freed before the budget offers it again.
    pub(super) size: Charge,
    pub(super) _count: Option<Charge>,
}

pub(super) enum Bytes {
    Memory(Region),
    File(FileMap),
}

impl Block {
    /// Some of the block's bytes: in place, or else copied from its file into `spare`.
    pub fn range<'a>(
        &'a self,
        offset: usize,
        length: usize,
        spare: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        match &self.bytes {
            Bytes::Memory(_) => self.resident(offset, length),
            Bytes::File(map) => {
                let copy = self.room(length, spare)?;
                map.copy(offset, copy).ok_or(OUTSIDE)?;
                Ok(copy)
            }
        }
    }

    /// Some of its bytes in place. A file's are never given out, since reading them can fault.
    pub fn resident(&self, offset: usize, length: usize) -> Result<&[u8]> {
        let Bytes::Memory(region) = &self.bytes else {
            return Err(Error::Misuse("the block is in a file"));
        };
        region.bytes().get(offset..).and_then(|rest| rest.get(..length)).ok_or(OUTSIDE)
    }

    /// As [`Self::range`] for a batch, of which only `columns` need be right.
    pub fn batch<'a>(
        &'a self,
        offset: usize,
        length: usize,
        columns: impl Iterator<Item = usize>,
        spare: &'a mut Vec<u8>,
    ) -> Result<&'a [u8]> {
        let Bytes::File(map) = &self.bytes else { return self.range(offset, length, spare) };
        let copy = self.room(length, spare)?;
        ColumnSet::gather(copy, columns, |at, part| map.copy(offset + at, part).ok_or(OUTSIDE))?;
        Ok(copy)
    }

    /// One column of a batch, checked unless the block is trusted. Only that is copied from a file.
    pub fn column(&self, offset: usize, length: usize, index: usize) -> Result<Cow<'_, [u8]>> {
        let Bytes::File(map) = &self.bytes else {
            let set = ColumnSet::open(self.resident(offset, length)?)?;
            return Ok(set.column(index, !self.trusted)?.into());
        };
        let fetch = |at: usize, part: &mut [u8]| map.copy(offset + at, part).ok_or(OUTSIDE);
        Ok(ColumnSet::fetch_column(length.min(self.footprint()), index, fetch)?.into())
    }

    fn room<'a>(&self, length: usize, spare: &'a mut Vec<u8>) -> Result<&'a mut [u8]> {
        if length > self.footprint() { Err(OUTSIDE) } else { prepare(spare, length) }
    }

    pub fn trusted(&self) -> bool {
        self.trusted
    }

    /// The bytes that the block occupies, unused capacity included.
    pub fn footprint(&self) -> usize {
        self.size.amount()
    }
}

impl Source for Block {
    fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Memory(region) => region.bytes(),
            Bytes::File(_) => unreachable!("a block that is in a file is not written again"),
        }
    }
}
