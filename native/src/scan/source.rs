//! Where a batch's encoded columns lie.

use std::sync::Arc;

use super::batch::MISMATCH;
use crate::codec::{Column, Decoded, Entries, decode_column};
use crate::error::{Error, Result};
use crate::format::ColumnSet;
use crate::store::Block;

const MISSING: Error = Error::Corrupt(MISMATCH);

pub enum Source {
    Bytes(Vec<u8>),
    Block { block: Arc<Block>, offset: usize, length: usize },
    Joined(Joined),
}

/// Fields of several batches of the same rows, which read as if they had been encoded together.
pub struct Joined {
    pub parts: Vec<Part>,
    pub fields: Vec<Place>,
}

pub struct Part {
    pub source: Source,
    /// The first of its two columns of statistics.
    pub statistics: usize,
}

/// Where a field lies in a part.
pub struct Place {
    pub part: usize,
    pub ordinal: usize,
    pub first: usize,
    pub width: usize,
}

impl Source {
    pub fn decode(&self, index: usize, limit: usize) -> Result<Decoded> {
        match self {
            Self::Bytes(bytes) => {
                decode_column(ColumnSet::open(bytes)?.column(index, true)?, limit)
            }
            Self::Block { block, offset, length } => {
                let bytes = block.column(*offset, *length, index)?;
                decode_column(&bytes, limit)
            }
            Self::Joined(joined) => joined.decode(index, limit),
        }
    }
}

impl Joined {
    fn decode(&self, mut index: usize, limit: usize) -> Result<Decoded> {
        for field in &self.fields {
            if index < field.width {
                let part = self.parts.get(field.part).ok_or(MISSING)?;
                return part.source.decode(field.first + index, limit);
            }
            index -= field.width;
        }
        let decode = |part: &Part| part.source.decode(part.statistics + index, limit);
        let statistics = self.parts.iter().map(decode).collect::<Result<Vec<_>>>()?;
        let (mut numbers, mut keys) = (Vec::new(), Entries::default());
        for field in &self.fields {
            match statistics.get(field.part).ok_or(MISSING)?.column() {
                Column::Longs(all) if index == 0 => {
                    numbers.extend(all.as_chunks::<3>().0.get(field.ordinal).ok_or(MISSING)?);
                }
                Column::Strings(all) if index == 1 && field.ordinal < all.len() / 2 => {
                    for at in [field.ordinal * 2, field.ordinal * 2 + 1] {
                        keys.push(all.entry(all.codes.map_or(at, |codes| codes[at] as usize)))?;
                    }
                }
                _ => return Err(MISSING),
            }
        }
        Ok(if index == 0 {
            Decoded::Longs(numbers)
        } else {
            Decoded::Strings(Arc::new(keys), None)
        })
    }
}
