//! The batch that a scan has come to. Each flat column is decoded when first needed, and only once.

use std::sync::Arc;

use hashbrown::HashMap;

use super::layout::{Kind, Layout};
use super::source::Source;
use super::values::gather;
use crate::codec::{Decoded, MAX_ARRAY, kind};
use crate::error::{Error, Result, ensure};

pub const MISMATCH: &str = "a column does not match its batch";

/// Some of a level's values, in order. A value may be there more than once.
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

    /// Those at these places in it.
    pub fn gather(&self, places: Vec<u32>) -> Self {
        let rows = self.rows.as_ref().map(|rows| gather(rows, &places)).unwrap_or(places);
        Self { of: self.of, rows: Some(Arc::new(rows)) }
    }
}

pub struct Batch {
    source: Source,
    pub rows: usize,
    /// Every row, item and byte of text counts towards the decoded size, so no column holds more.
    limit: usize,
    /// By their flat column, as `starts` are.
    decoded: HashMap<usize, Arc<Decoded>>,
    starts: HashMap<usize, Arc<Vec<u32>>>,
}

impl Batch {
    pub fn new(source: Source, rows: usize, decoded_bytes: usize) -> Self {
        let limit = decoded_bytes.min(MAX_ARRAY);
        Self { source, rows, limit, decoded: HashMap::new(), starts: HashMap::new() }
    }

    pub fn empty() -> Self {
        Self::new(Source::Bytes(Vec::new()), 0, 0)
    }

    /// With no regard to the batch's size.
    pub fn decode(&self, index: usize, limit: usize) -> Result<Decoded> {
        self.source.decode(index, limit)
    }

    /// One of the flat columns of a level that has `count` values. Null flags may be empty instead.
    pub fn whole(&mut self, level: &Layout, part: usize, count: usize) -> Result<Arc<Decoded>> {
        let index = level.first + part;
        ensure(count <= self.limit, MISMATCH)?;
        let whole = match self.decoded.get(&index) {
            Some(known) => known.clone(),
            None => Arc::new(self.decode(index, self.limit)?),
        };
        self.decoded.insert(index, whole.clone());
        let (kind, found) = whole.column().kind_and_count();
        let is_empty_flags = part == 0 && found == 0 && (level.kind != Kind::Nulls || count == 0);
        let fits = kind == stored_kind(level.kind, part) && (found == count || is_empty_flags);
        ensure(fits, MISMATCH)?;
        Ok(whole)
    }

    /// The selected values of that column.
    pub fn column(
        &mut self,
        level: &Layout,
        part: usize,
        selection: &Selection,
    ) -> Result<Arc<Decoded>> {
        let whole = self.whole(level, part, selection.of)?;
        Ok(match &selection.rows {
            Some(rows) if whole.count() > 0 => Arc::new(whole.gather(rows)),
            _ => whole,
        })
    }

    /// Where the items of each of a level's `count` arrays or maps start, and where the last end.
    pub fn starts(&mut self, level: &Layout, count: usize) -> Result<Arc<Vec<u32>>> {
        if let Some(known) = self.starts.get(&level.first) {
            ensure(known.len() == count + 1, MISMATCH)?;
            return Ok(known.clone());
        }
        let Decoded::Ints(lengths) = &*self.whole(level, 1, count)? else {
            return Err(Error::Corrupt(MISMATCH));
        };
        let mut end = 0;
        let ends = lengths.iter().map(|&length| {
            end += length as u32 as usize;
            end as u32
        });
        let starts = Arc::new(std::iter::once(0).chain(ends).collect::<Vec<_>>());
        ensure(end <= self.limit, "the length of an array or map is out of range")?;
        self.starts.insert(level.first, starts.clone());
        Ok(starts)
    }

    /// The values of a level's children that belong to its selected ones.
    pub fn below(&mut self, level: &Layout, selection: &Selection) -> Result<Selection> {
        if !level.kind.has_items() {
            return Ok(selection.clone());
        }
        let starts = self.starts(level, selection.of)?;
        let items_of = |&row: &u32| starts[row as usize]..starts[row as usize + 1];
        let rows = selection.rows.as_ref();
        Ok(Selection {
            of: starts[selection.of] as usize,
            rows: rows.map(|rows| Arc::new(rows.iter().flat_map(items_of).collect())),
        })
    }
}

fn stored_kind(level: Kind, part: usize) -> u8 {
    match level {
        _ if part == 0 => kind::BYTES,
        Kind::Shorts | Kind::Ints | Kind::WidenedInts | Kind::Array | Kind::Map => kind::INTS,
        Kind::Longs | Kind::Wide => kind::LONGS,
        Kind::Floats => kind::FLOATS,
        Kind::Doubles => kind::DOUBLES,
        Kind::Text => kind::STRINGS,
        _ => kind::BYTES,
    }
}
