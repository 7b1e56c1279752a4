//! The selected values of a SQL column, with all that is nested in them.

use std::sync::Arc;

use super::batch::{Batch, Selection};
use super::layout::{Kind, Layout};
use super::values::{Data, MISTYPED, Values, map};
use crate::codec::Decoded;
use crate::error::Result;

pub struct Vector {
    pub kind: Kind,
    pub count: usize,
    /// As many as its kind has.
    pub columns: Vec<Arc<Decoded>>,
    pub children: Vec<Vector>,
}

impl Vector {
    pub fn load(batch: &mut Batch, level: &Layout, selection: &Selection) -> Result<Self> {
        let columns = (0..level.kind.columns())
            .map(|part| batch.column(level, part, selection))
            .collect::<Result<_>>()?;
        let below = batch.below(level, selection)?;
        let children = level
            .children
            .iter()
            .map(|child| Self::load(batch, child, &below))
            .collect::<Result<_>>()?;
        Ok(Self { kind: level.kind, count: selection.len(), columns, children })
    }

    /// A row of these fields.
    pub fn of_fields(children: Vec<Self>, count: usize) -> Self {
        Self {
            kind: Kind::Struct,
            count,
            columns: vec![Arc::new(Decoded::Bytes(Vec::new()))],
            children,
        }
    }

    pub fn of_values(kind: Kind, Values { data, flags }: Values) -> Result<Self> {
        let count = data.len();
        let mut columns = vec![Decoded::Bytes(map(&flags, |flag| flag as i8))];
        match (kind, data) {
            (Kind::Bytes, data) => {
                columns.push(Decoded::Bytes(map(data.exact()?, |value| value as i8)))
            }
            (Kind::Shorts | Kind::Ints | Kind::WidenedInts, data) => {
                columns.push(Decoded::Ints(map(data.exact()?, |value| value as i32)))
            }
            (Kind::Longs, Data::Exact(values)) => columns.push(Decoded::Longs(values)),
            (Kind::Floats, data) => {
                columns.push(Decoded::Floats(map(data.floats()?, |value| value as f32)))
            }
            (Kind::Doubles, Data::Float(values)) => columns.push(Decoded::Doubles(values)),
            (Kind::Text, Data::Text(text)) => {
                columns.push(Decoded::Strings(text.entries, Some(text.codes)))
            }
            (Kind::Wide, data) => {
                let values = data.wide()?;
                columns.push(Decoded::Longs(map(&values, |value| value as i64)));
                columns.push(Decoded::Longs(map(&values, |value| {
                    (value.wrapping_sub((value as i64).into()) >> 64) as i64
                })));
            }
            _ => return Err(MISTYPED),
        }
        Ok(Self {
            kind,
            count,
            columns: columns.into_iter().map(Arc::new).collect(),
            children: Vec::new(),
        })
    }

    /// Empty if no value is null.
    #[inline(always)]
    pub fn nulls(&self) -> &[i8] {
        if let Decoded::Bytes(flags) = &*self.columns[0] { flags } else { &[] }
    }
}

/// The selected values of the flat column at `index`, if it is one of this level's or below.
pub fn flat_column(
    batch: &mut Batch,
    level: &Layout,
    selection: &Selection,
    index: usize,
) -> Result<Arc<Decoded>> {
    match level.children.iter().rfind(|child| child.first <= index) {
        Some(child) => {
            let below = batch.below(level, selection)?;
            flat_column(batch, child, &below, index)
        }
        None => {
            let part = index.checked_sub(level.first).filter(|&part| part < level.kind.columns());
            let column = batch.column(level, part.ok_or(MISTYPED)?, selection)?;
            match &*column {
                // Then the entries that nobody uses need not be copied to the JVM.
                Decoded::Strings(entries, Some(codes))
                    if codes.len() < entries.strings().entries() =>
                {
                    Ok(Arc::new(Decoded::Strings(Arc::new(entries.pick(codes)?), None)))
                }
                _ => Ok(column),
            }
        }
    }
}
