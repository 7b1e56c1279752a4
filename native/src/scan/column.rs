//! Reads a stored column, or something nested in one, as the values of a vector's rows.

use std::sync::Arc;

use serde::Deserialize;

use super::batch::{Batch, MISMATCH, Selection};
use super::functions::{Call, equal, holds, is_null};
use super::layout::{Kind, Layout};
use super::rows;
use super::text::Text;
use super::values::{Data, MISTYPED, NULL, Values, either, join_halves, map, range, zip};
use super::vector::Vector;
use crate::codec::Decoded;
use crate::error::{Error, Result, ensure};

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum Part {
    #[default]
    Value,
    IsNull,
    /// The count of an array's or a map's items.
    Length,
    /// The place of its first item among all the items of the batch.
    Start,
}

impl Part {
    pub fn kind(self, level: &Layout) -> Result<Kind> {
        match self {
            Self::Value => Ok(level.kind.when_read()),
            Self::IsNull => Ok(Kind::Booleans),
            Self::Length | Self::Start if level.kind.has_items() => Ok(Kind::Ints),
            _ => Err(MISTYPED),
        }
    }
}

/// The levels that a path leads through: a field, and then a child at each step.
pub fn levels<'a>(fields: &'a [Layout], path: &[usize]) -> Result<Vec<&'a Layout>> {
    let mut choices = fields;
    let step = |&index: &usize| {
        let level = choices.get(index).ok_or(MISTYPED)?;
        choices = &level.children;
        Ok(level)
    };
    path.iter().map(step).collect()
}

/// A path through an array or a map needs `items`, the place of each row's item among all.
pub fn read(
    batch: &mut Batch,
    levels: &[&Layout],
    part: Part,
    rows: &Selection,
    items: Option<&Values>,
) -> Result<Values> {
    let (level, outer) = levels.split_last().ok_or(MISTYPED)?;
    let (mut count, mut innermost) = (batch.rows, 0);
    for (depth, level) in outer.iter().enumerate().filter(|(_, level)| level.kind.has_items()) {
        (count, innermost) = (batch.starts(level, count)?[count] as usize, depth + 1);
    }
    let (selection, mut flags) = match items {
        None => (rows.clone(), Vec::new()),
        Some(items) if count == 0 => {
            let missing = Values::all(part.kind(level)?.class()?, NULL).data;
            return Ok(finish(part, missing, items.all_flags().to_vec()));
        }
        Some(items) => (places(items, count)?, items.flags.clone()),
    };
    for level in &levels[innermost..] {
        if let Decoded::Bytes(nulls) = &*batch.column(level, 0, &selection)? {
            flags = either(&flags, &map(nulls, |flag| u8::from(flag != 0)));
        }
    }
    let data = match part {
        Part::IsNull => Data::Booleans(vec![0]),
        Part::Length | Part::Start => {
            let starts = batch.starts(level, count)?;
            let bounds = |row: usize| (i64::from(starts[row]), i64::from(starts[row + 1]));
            Data::Exact(selected(&selection, |row| match bounds(row) {
                (start, _) if part == Part::Start => start,
                (start, end) => end - start,
            }))
        }
        Part::Value if level.kind.is_nested() => Data::Text(packed(batch, level, &selection)?),
        Part::Value if level.kind == Kind::Nulls => Data::Booleans(vec![0]),
        Part::Value => flat(batch, level, &selection)?,
    };
    Ok(finish(part, data, flags))
}

/// See `Step::Find`. `items` are those of an array around the one that is searched.
pub fn find(
    batch: &mut Batch,
    levels: &[&Layout],
    rows: &Selection,
    items: Option<&Values>,
    wanted: Arc<Values>,
) -> Result<Values> {
    let depth = levels[..levels.len() - 1].iter().rposition(|level| level.kind.has_items());
    let array = &levels[..=depth.ok_or(MISTYPED)?];
    let (starts, lengths) = (
        read(batch, array, Part::Start, rows, items)?,
        read(batch, array, Part::Length, rows, items)?,
    );
    let flags = either(&starts.flags, &wanted.flags);
    let (starts, lengths) = (starts.data.longs()?, lengths.data.longs()?);
    let (first, end) = (
        range(&starts, |start| start).0,
        range(&zip(&starts, &lengths, |a, b| a + b), |end| end).1,
    );
    if first >= end {
        return Ok(Values::exact(vec![-1], flags));
    }
    let all = read(
        batch,
        levels,
        Part::Value,
        rows,
        Some(&Values::exact((first..end).collect(), Vec::new())),
    )?;
    let equals =
        equal(&Call { args: &[Arc::new(all), wanted], kind: Kind::Booleans, most_bytes: 0 })?;
    let (matches, nulls) = (holds(&equals)?, &equals.flags);
    let place = |start: i64, length: i64| {
        let own = (start - first) as usize..(start - first + length) as usize;
        match matches[own.clone()].iter().position(|&is| is != 0) {
            Some(place) => place as i64,
            None => -1 - i64::from(nulls.get(own).is_some_and(|nulls| nulls.contains(&NULL))),
        }
    };
    Ok(Values::exact(zip(&starts, &lengths, place), flags))
}

fn finish(part: Part, data: Data, flags: Vec<u8>) -> Values {
    let values = Values::new(data, flags);
    if part == Part::IsNull { is_null(&values) } else { values }
}

fn places(items: &Values, count: usize) -> Result<Selection> {
    let places = zip(
        &items.data.longs()?,
        items.all_flags(),
        |place, flag| if flag == 0 { place } else { 0 },
    );
    let are_inside = places.iter().fold(true, |all, &place| all & ((place as u64) < count as u64));
    ensure(are_inside, MISMATCH)?;
    Ok(Selection { of: count, rows: Some(Arc::new(map(&places, |place| place as u32))) })
}

#[inline(always)]
fn selected<T>(selection: &Selection, value: impl Fn(usize) -> T) -> Vec<T> {
    match &selection.rows {
        Some(rows) => rows.iter().map(|&row| value(row as usize)).collect(),
        None => (0..selection.of).map(value).collect(),
    }
}

#[inline(always)]
fn widened<A: Copy, T: Clone + Default>(
    values: &[A],
    selection: &Selection,
    widen: impl Fn(A) -> T,
) -> Vec<T> {
    match &selection.rows {
        Some(rows) => rows.iter().map(|&row| widen(values[row as usize])).collect(),
        None => map(values, widen),
    }
}

fn flat(batch: &mut Batch, level: &Layout, selection: &Selection) -> Result<Data> {
    Ok(match &*batch.whole(level, 1, selection.of)? {
        Decoded::Bytes(values) if level.kind == Kind::Booleans => {
            Data::Booleans(widened(values, selection, |value| u8::from(value != 0)))
        }
        Decoded::Bytes(values) => Data::Exact(widened(values, selection, i64::from)),
        Decoded::Ints(values) => Data::Exact(widened(values, selection, i64::from)),
        Decoded::Longs(lows) if level.kind == Kind::Wide => {
            let Decoded::Longs(highs) = &*batch.whole(level, 2, selection.of)? else {
                return Err(Error::Corrupt(MISMATCH));
            };
            if highs.iter().fold(0, |all, high| all | high) == 0 {
                Data::Exact(widened(lows, selection, |low| low))
            } else {
                Data::Wide(selected(selection, |row| join_halves(lows[row], highs[row])))
            }
        }
        Decoded::Longs(values) => Data::Exact(widened(values, selection, |value| value)),
        Decoded::Floats(values) => Data::Float(widened(values, selection, f64::from)),
        Decoded::Doubles(values) => Data::Float(widened(values, selection, |value| value)),
        Decoded::Strings(entries, codes) => {
            let codes = match codes {
                Some(codes) => widened(codes, selection, |code| code),
                None => selected(selection, |row| row as i32),
            };
            Data::Text(Text { entries: entries.clone(), codes })
        }
    })
}

/// Each distinct row is laid out once, however often an explode has repeated it.
fn packed(batch: &mut Batch, level: &Layout, selection: &Selection) -> Result<Text> {
    let Some(rows) = &selection.rows else {
        return Ok(Text::flat(rows::pack(Vector::load(batch, level, selection)?)?));
    };
    let mut distinct = rows.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    let codes = map(rows, |row| distinct.partition_point(|&before| before < row) as i32);
    let distinct = Selection { of: selection.of, rows: Some(Arc::new(distinct)) };
    Ok(Text { entries: Arc::new(rows::pack(Vector::load(batch, level, &distinct)?)?), codes })
}
