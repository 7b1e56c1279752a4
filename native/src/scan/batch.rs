//! The batch that a scan has come to. Each flat column is decoded when first needed, and only once.

use std::sync::Arc;

use super::layout::{Kind, Layout};
use super::source::Source;
use crate::codec::{Decoded, MAX_ARRAY, kind};
use crate::error::{Error, Result, ensure};

pub const MISMATCH: &str = "a column does not match its batch";

/// Some of a level's values, in order.
#[derive(Clone)]
pub struct Selection {
    pub of: usize,
    /// None for all.
    pub rows: Option<Arc<Vec<u32>>>,
}

impl Selection {
    pub fn all(of: usize) -> Self {
        Self { of, rows: None }
    }

    pub fn len(&self) -> usize {
        self.rows.as_ref().map_or(self.of, |rows| rows.len())
    }

    /// Keeps those marked 1.
    pub fn keep(&mut self, marks: &[u8]) {
        #[inline(always)]
        fn kept(rows: impl Iterator<Item = u32>, marks: &[u8], count: usize) -> Vec<u32> {
            // With no branch: a slot is overwritten until a row passes.
            let (mut kept, mut next) = (vec![0; count + 1], 0);
            for (row, &mark) in rows.zip(marks) {
                kept[next] = row;
                next += usize::from(mark);
            }
            kept.truncate(count);
            kept
        }
        let count = count_marks(marks);
        if count < self.len() {
            self.rows = Some(Arc::new(match &self.rows {
                _ if count == 0 => Vec::new(),
                Some(rows) => kept(rows.iter().copied(), marks, count),
                None => kept(0.., marks, count),
            }));
        }
    }
}

pub fn count_marks(marks: &[u8]) -> usize {
    marks
        .chunks(255)
        .map(|chunk| usize::from(chunk.iter().fold(0u8, |sum, &mark| sum.wrapping_add(mark))))
        .sum()
}

pub struct Batch {
    source: Source,
    pub rows: usize,
    /// Every row, item and byte of text counts towards the decoded size, so no column holds more.
    limit: usize,
    decoded: Vec<Option<Arc<Decoded>>>,
    /// Where columns are copied from a file, to be checked.
    pub spare: Vec<u8>,
}

impl Batch {
    pub fn new(source: Source, rows: usize, decoded_bytes: usize, spare: Vec<u8>) -> Self {
        Self { source, rows, limit: decoded_bytes.min(MAX_ARRAY), decoded: Vec::new(), spare }
    }

    /// With no regard to the batch's size.
    pub fn decode(&mut self, index: usize, limit: usize) -> Result<Decoded> {
        self.source.decode(index, limit, &mut self.spare)
    }

    /// The selected values of one of a level's flat columns. Null flags may be empty instead.
    pub fn column(
        &mut self,
        level: &Layout,
        part: usize,
        selection: &Selection,
    ) -> Result<Arc<Decoded>> {
        let index = level.first + part;
        ensure(selection.of <= self.limit, MISMATCH)?;
        if self.decoded.len() <= index {
            self.decoded.resize(index + 1, None);
        }
        let whole = match self.decoded[index].clone() {
            Some(known) => known,
            None => Arc::new(self.decode(index, self.limit)?),
        };
        self.decoded[index] = Some(whole.clone());
        let (found, count) = whole.column().kind_and_count();
        let is_empty_flags =
            part == 0 && count == 0 && (level.kind != Kind::Nulls || selection.of == 0);
        ensure(
            found == stored_kind(level.kind, part) && (count == selection.of || is_empty_flags),
            MISMATCH,
        )?;
        Ok(match &selection.rows {
            Some(rows) if count > 0 => Arc::new(whole.gather(rows)),
            _ => whole,
        })
    }

    /// The values of a level's children that belong to its selected ones.
    pub fn below(&mut self, level: &Layout, selection: &Selection) -> Result<Selection> {
        if !level.kind.has_items() {
            return Ok(selection.clone());
        }
        let Decoded::Ints(lengths) = &*self.column(level, 1, &Selection::all(selection.of))? else {
            return Err(Error::Corrupt(MISMATCH));
        };
        let of = lengths.iter().map(|&length| length as u32 as usize).sum();
        ensure(of <= self.limit, "the length of an array or map is out of range")?;
        let rows = selection.rows.as_ref().map(|rows| {
            let (mut items, mut start, mut passed) = (Vec::new(), 0, 0);
            for row in rows.iter().map(|&row| row as usize) {
                start += lengths[passed..row].iter().sum::<i32>() as u32;
                passed = row;
                items.extend(start..start + lengths[row] as u32);
            }
            Arc::new(items)
        });
        Ok(Selection { of, rows })
    }
}

fn stored_kind(level: Kind, part: usize) -> u8 {
    match level {
        _ if part == 0 => kind::BYTES,
        Kind::Bytes | Kind::Nulls | Kind::Struct => kind::BYTES,
        Kind::Shorts | Kind::Ints | Kind::WidenedInts | Kind::Array | Kind::Map => kind::INTS,
        Kind::Longs | Kind::Wide => kind::LONGS,
        Kind::Floats => kind::FLOATS,
        Kind::Doubles => kind::DOUBLES,
        Kind::Text => kind::STRINGS,
    }
}
