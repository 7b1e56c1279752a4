//! The selected values of a SQL column, with all that is nested in them, as flat columns.

use std::sync::Arc;

use super::batch::{Batch, Selection};
use super::layout::{Kind, Layout};
use super::text::Text;
use super::values::{MISTYPED, Values, map};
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
        Self { kind: Kind::Struct, count, columns: vec![no_nulls()], children }
    }

    /// Arrays of these lengths.
    pub fn of_items(items: Self, lengths: Vec<i32>) -> Self {
        let count = lengths.len();
        let columns = vec![no_nulls(), Arc::new(Decoded::Ints(lengths))];
        Self { kind: Kind::Array, count, columns, children: vec![items] }
    }

    pub fn of_values(kind: Kind, values: &Values, count: usize) -> Result<Self> {
        let Values { data, flags } = &*values.flat(count);
        let mut columns = vec![Decoded::Bytes(map(flags, |flag| flag as i8))];
        columns.push(match kind {
            Kind::Booleans | Kind::Bytes => {
                Decoded::Bytes(map(&data.longs()?, |value| value as i8))
            }
            Kind::Shorts | Kind::Ints | Kind::WidenedInts => {
                Decoded::Ints(map(&data.longs()?, |value| value as i32))
            }
            Kind::Longs | Kind::Wide => Decoded::Longs(data.longs()?.into_owned()),
            Kind::Floats => Decoded::Floats(map(data.floats()?, |value| value as f32)),
            Kind::Doubles => Decoded::Doubles(data.floats()?.to_vec()),
            Kind::Text => {
                let Text { entries, codes } = data.text()?.clone();
                Decoded::Strings(entries, Some(codes))
            }
            _ => return Err(MISTYPED),
        });
        if kind == Kind::Wide {
            let high = |value: i128| (value.wrapping_sub((value as i64).into()) >> 64) as i64;
            columns.push(Decoded::Longs(map(&data.wide()?, high)));
        }
        let columns = columns.into_iter().map(Arc::new).collect();
        Ok(Self { kind, count, columns, children: Vec::new() })
    }

    /// Empty if no value is null.
    #[inline(always)]
    pub fn nulls(&self) -> &[i8] {
        if let Decoded::Bytes(flags) = &*self.columns[0] { flags } else { &[] }
    }
}

fn no_nulls() -> Arc<Decoded> {
    Arc::new(Decoded::Bytes(Vec::new()))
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
            batch.column(level, part.ok_or(MISTYPED)?, selection)
        }
    }
}

/// The entries that no row has need not be copied to the JVM.
pub fn without_unused_text(column: Arc<Decoded>) -> Result<Arc<Decoded>> {
    match &*column {
        Decoded::Strings(entries, Some(codes)) if codes.len() < entries.len() => {
            let used = Text { entries: entries.clone(), codes: codes.clone() }.compacted()?;
            Ok(Arc::new(Decoded::Strings(used.entries, Some(used.codes))))
        }
        _ => Ok(column),
    }
}
