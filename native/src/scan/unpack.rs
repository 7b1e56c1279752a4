//! Reads values out of Spark's rows, structs and arrays, whose layout `rows.rs` describes.

use super::layout::Kind;
use super::rows::flag_bytes;
use super::text::{OVER_LIMIT, Text};
use super::values::{Data, MISTYPED, NULL, Values};
use crate::codec::{Entries, MAX_ARRAY};
use crate::error::{Error, Result};

const OUTSIDE: Error = Error::Corrupt("a value lies outside its row");

/// Where a value that is not null lies: the row, struct or array that holds it, and its slot there.
#[derive(Clone, Copy)]
pub struct Slot<'a> {
    holder: &'a [u8],
    at: usize,
}

/// The fields of some rows. Every field of an empty row is null.
pub fn rows(rows: &Entries, kinds: &[Kind]) -> Result<Vec<Values>> {
    let column = |(ordinal, &kind): (usize, &Kind)| {
        read(kind, rows.iter().map(|row| field(row, ordinal, kinds.len())), MAX_ARRAY)
    };
    kinds.iter().enumerate().map(column).collect()
}

#[inline(always)]
pub fn field(row: &[u8], ordinal: usize, fields: usize) -> Option<Slot<'_>> {
    let is_present = row.get(ordinal / 8)? >> (ordinal % 8) & 1 == 0;
    is_present.then(|| Slot { holder: row, at: flag_bytes(fields) + 8 * ordinal })
}

/// That of a null array, which has no bytes, is 0.
#[inline(always)]
pub fn length(array: &[u8]) -> usize {
    array.first_chunk().map_or(0, |count| u32::from_le_bytes(*count) as usize)
}

/// None for a null, and outside the array.
#[inline(always)]
pub fn item(array: &[u8], index: usize, kind: Kind) -> Option<Slot<'_>> {
    let count = length(array);
    let is_present = index < count && array.get(8 + index / 8)? >> (index % 8) & 1 == 0;
    is_present
        .then(|| Slot { holder: array, at: 8 + flag_bytes(count) + index * kind.slot_bytes() })
}

impl<'a> Slot<'a> {
    #[inline(always)]
    fn bytes<const WIDTH: usize>(self) -> Option<[u8; WIDTH]> {
        self.holder.get(self.at..)?.first_chunk().copied()
    }

    #[inline(always)]
    fn pointed_to(self) -> Option<&'a [u8]> {
        let word = u64::from_le_bytes(self.bytes()?);
        self.holder.get((word >> 32) as usize..)?.get(..word as u32 as usize)
    }
}

#[inline(always)]
pub fn read<'a>(
    kind: Kind,
    slots: impl Iterator<Item = Option<Slot<'a>>>,
    most_bytes: usize,
) -> Result<Values> {
    #[inline(always)]
    fn each<'a, T: Default>(
        slots: impl Iterator<Item = Option<Slot<'a>>>,
        flags: &mut Vec<u8>,
        value: impl Fn(Slot<'a>) -> Option<T>,
    ) -> Result<Vec<T>> {
        let mut values = Vec::with_capacity(slots.size_hint().0);
        for slot in slots {
            flags.push(if slot.is_some() { 0 } else { NULL });
            values.push(slot.map_or(Some(T::default()), &value).ok_or(OUTSIDE)?);
        }
        Ok(values)
    }
    let mut all_flags = Vec::with_capacity(slots.size_hint().0);
    let flags = &mut all_flags;
    let data = match kind {
        Kind::Booleans => {
            Data::Booleans(each(slots, flags, |s| Some(u8::from(s.bytes()? != [0])))?)
        }
        Kind::Bytes => {
            Data::Exact(each(slots, flags, |s| Some(i8::from_le_bytes(s.bytes()?).into()))?)
        }
        Kind::Shorts => {
            Data::Exact(each(slots, flags, |s| Some(i16::from_le_bytes(s.bytes()?).into()))?)
        }
        Kind::Ints => {
            Data::Exact(each(slots, flags, |s| Some(i32::from_le_bytes(s.bytes()?).into()))?)
        }
        Kind::WidenedInts | Kind::Longs => {
            Data::Exact(each(slots, flags, |slot| slot.bytes().map(i64::from_le_bytes))?)
        }
        Kind::Floats => {
            Data::Float(each(slots, flags, |s| Some(f32::from_le_bytes(s.bytes()?).into()))?)
        }
        Kind::Doubles => {
            Data::Float(each(slots, flags, |slot| slot.bytes().map(f64::from_le_bytes))?)
        }
        Kind::Wide => Data::narrowest(each(slots, flags, |slot| decimal(slot.pointed_to()?))?),
        Kind::Text => {
            let texts = each(slots, flags, Slot::pointed_to)?;
            let bytes = texts.iter().map(|text| text.len()).sum();
            if bytes > most_bytes {
                return Err(OVER_LIMIT);
            }
            let mut entries = Entries::default();
            entries.data.reserve(bytes);
            texts.iter().try_for_each(|text| entries.push(text))?;
            Data::Text(Text::flat(entries))
        }
        _ => return Err(MISTYPED),
    };
    if !all_flags.contains(&NULL) {
        all_flags.clear();
    }
    Ok(Values { data, flags: all_flags })
}

/// From two's complement, with the most significant byte first.
fn decimal(bytes: &[u8]) -> Option<i128> {
    let (&first, rest) = bytes.split_first()?;
    Some(rest.iter().fold((first as i8).into(), |number, &byte| number << 8 | i128::from(byte)))
}
