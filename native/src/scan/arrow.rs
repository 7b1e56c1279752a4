//! Lays out a batch's passing rows as Arrow's buffers, for Python to wrap with no copy.
//!
//! Each level gives its count, its validity and its own buffers, and then its children follow. A
//! count or a length takes eight bytes, and a buffer is padded to a multiple of eight.

use bytemuck::{Pod, cast_slice};

use super::layout::Kind;
use super::values::{MISTYPED, either, map};
use super::vector::Vector;
use crate::codec::Decoded;
use crate::error::Result;

/// What Arrow makes of a level that its kind does not tell. The JVM uses the same numbers.
mod form {
    pub const BOOLEAN: u8 = 1;
    pub const DECIMAL: u8 = 2;
}

/// `forms` has one for each level, in the same order.
///
/// Spark makes a null of each field of a null struct, which pandas shows: a column of whole numbers
/// with a null becomes one of floats. `outer_nulls` are those of the struct around this level.
pub fn write(
    vector: &Vector,
    outer_nulls: &[u8],
    forms: &mut impl Iterator<Item = u8>,
    out: &mut Vec<u8>,
) -> Result<()> {
    let form = forms.next().ok_or(MISTYPED)?;
    out.extend((vector.count as u64).to_le_bytes());
    let nulls = either(outer_nulls, &map(vector.nulls(), |flag| u8::from(flag != 0)));
    put(&bits(cast_slice(&nulls), false), out);
    match (vector.kind, vector.columns.get(1).map(|values| &**values)) {
        (_, None) => {}
        (_, Some(Decoded::Bytes(values))) if form == form::BOOLEAN => put(&bits(values, true), out),
        (Kind::Array | Kind::Map, Some(Decoded::Ints(lengths))) => {
            let ends = lengths.iter().scan(0, |end: &mut i32, &length| {
                *end += length;
                Some(*end)
            });
            put_each(std::iter::once(0).chain(ends), out);
        }
        (Kind::Wide, Some(Decoded::Longs(lows))) => {
            let Decoded::Longs(highs) = &*vector.columns[2] else { return Err(MISTYPED) };
            put_each(
                lows.iter()
                    .zip(highs)
                    .map(|(&low, &high)| (i128::from(high) << 64).wrapping_add(low.into())),
                out,
            );
        }
        (_, Some(Decoded::Ints(values))) if form == form::DECIMAL => {
            put_each(values.iter().map(|&value| i128::from(value)), out)
        }
        (_, Some(Decoded::Longs(values))) if form == form::DECIMAL => {
            put_each(values.iter().map(|&value| i128::from(value)), out)
        }
        (Kind::Shorts, Some(Decoded::Ints(values))) => {
            put_each(values.iter().map(|&value| value as i16), out)
        }
        (_, Some(Decoded::Bytes(values))) => put(values, out),
        (_, Some(Decoded::Ints(values))) => put(values, out),
        (_, Some(Decoded::Longs(values))) => put(values, out),
        (_, Some(Decoded::Floats(values))) => put(values, out),
        (_, Some(Decoded::Doubles(values))) => put(values, out),
        (_, Some(Decoded::Strings(entries, codes))) => {
            let picked = codes.as_ref().map(|codes| entries.pick(codes)).transpose()?;
            let plain = picked.as_ref().unwrap_or(entries);
            put(&plain.offsets[..=vector.count], out);
            put(&plain.data, out);
        }
    }
    let inherited = if vector.kind == Kind::Struct { &nulls[..] } else { &[] };
    vector.children.iter().try_for_each(|child| write(child, inherited, forms, out))
}

/// A bit for each flag, which is 1 where the flag's being set is as `set` says.
fn bits(flags: &[i8], set: bool) -> Vec<u8> {
    let byte = |eight: &[i8]| {
        eight.iter().rev().fold(0, |byte, &flag| byte << 1 | u8::from((flag != 0) == set))
    };
    flags.chunks(8).map(byte).collect()
}

fn put<T: Pod>(values: &[T], out: &mut Vec<u8>) {
    out.extend((size_of_val(values) as u64).to_le_bytes());
    out.extend_from_slice(cast_slice(values));
    out.resize(out.len().next_multiple_of(8), 0);
}

fn put_each<T: Pod>(values: impl Iterator<Item = T>, out: &mut Vec<u8>) {
    put(&values.collect::<Vec<_>>(), out);
}
