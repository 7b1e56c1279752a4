//! Lays vectors out as Spark's `UnsafeRow`s, a run of rows at a time and one column after another.
//!
//! A row or struct is null flags, a slot of 8 bytes for each field, then what the slots point to. An
//! array is its count, null flags, a slot as wide as the type for each item, then the same. A map is
//! the length of its keys, then its keys and its values as arrays. Spark compares and hashes rows as
//! bytes, so padding and the slots of nulls must be zero.

use std::ops::Range;

use bytemuck::{Pod, cast_slice};

use super::layout::Kind;
use super::text::OVER_LIMIT;
use super::values::{decimal_length, join_halves};
use super::vector::Vector;
use crate::codec::{Column, Decoded, Entries, MAX_ARRAY, load_word, prepare};
use crate::error::{Error, Result, ensure};

/// Small enough to stay in the processor's cache until Spark has read it.
pub const RUN_BYTES: usize = 96 << 10;
/// The place of a value that is null, or is inside a null.
const NOWHERE: u32 = u32::MAX;
/// A struct keeps this much room for a wide decimal, even a null one.
const WIDE_BYTES: u32 = 16;
/// It does the same for an interval: its months, its days and its microseconds.
const INTERVAL_BYTES: u32 = 16;

pub struct Rows {
    root: Placed,
    next: usize,
}

/// A vector, with the length of each value that does not fit in a slot.
struct Placed {
    vector: Vector,
    lengths: Vec<u32>,
    /// Of an array or a map: where each one's items begin, and the end of the last.
    items: Vec<u32>,
    /// Of a map: the lengths of its keys.
    key_lengths: Vec<u32>,
    children: Vec<Placed>,
}

impl Rows {
    pub fn new(row: Vector) -> Result<Self> {
        Ok(Self { root: Placed::measure(row)?, next: 0 })
    }

    pub fn is_done(&self) -> bool {
        self.next == self.root.vector.count
    }

    /// The next rows end to end, and where each ends. There is none at the end.
    pub fn next_run<'a>(&mut self, buffer: &'a mut Vec<u8>) -> Result<(&'a [u8], Vec<i32>)> {
        let (first, mut starts, mut ends, mut used) = (self.next, Vec::new(), Vec::new(), 0);
        for &length in &self.root.lengths[first..] {
            if used > 0 && used + length as usize > RUN_BYTES {
                break;
            }
            starts.push(used as u32);
            used += length as usize;
            ends.push(used as i32);
        }
        self.next += ends.len();
        let bytes = prepare(buffer, used)?;
        bytes.fill(0);
        self.root.write(bytes, first, &starts)?;
        Ok((bytes, ends))
    }
}

/// The bytes of each nested value, as a row would point to them. A null has none.
pub fn pack(vector: Vector) -> Result<Entries> {
    let mut entries = Entries::default();
    pack_onto(vector, &mut entries, MAX_ARRAY)?;
    Ok(entries)
}

/// Adds nothing if the values would take over `most_bytes`.
pub fn pack_onto(vector: Vector, entries: &mut Entries, most_bytes: usize) -> Result<()> {
    let placed = Placed::measure(vector)?;
    let (first, bytes) =
        (entries.data.len(), placed.lengths.iter().map(|&n| padded(n) as usize).sum::<usize>());
    if bytes > most_bytes.min(MAX_ARRAY - first) {
        return Err(OVER_LIMIT);
    }
    let (mut starts, mut end) = (Vec::with_capacity(placed.lengths.len()), 0);
    for &length in &placed.lengths {
        starts.push(if length == 0 { NOWHERE } else { end });
        end += length;
        entries.offsets.push((first + end as usize) as i32);
    }
    // Short text is written a word at a time.
    entries.data.resize(first + end as usize + 8, 0);
    placed.write(&mut entries.data[first..], 0, &starts)?;
    entries.data.truncate(first + end as usize);
    Ok(())
}

fn padded(length: u32) -> u32 {
    (length + 7) & !7
}

pub fn flag_bytes(count: usize) -> usize {
    count.div_ceil(64) * 8
}

#[inline(always)]
fn put(bytes: &mut [u8], at: usize, word: u64) {
    bytes[at..at + 8].copy_from_slice(&word.to_le_bytes());
}

fn checked(lengths: impl Iterator<Item = u64>) -> Result<Vec<u32>> {
    let mut all = 0;
    let lengths =
        lengths.inspect(|&length| all = length.max(all)).map(|length| length as u32).collect();
    if all > MAX_ARRAY as u64 {
        Err(Error::TooLarge("one row is over the limit of 2 GiB"))
    } else {
        Ok(lengths)
    }
}

impl Placed {
    fn measure(mut vector: Vector) -> Result<Self> {
        let children = std::mem::take(&mut vector.children)
            .into_iter()
            .map(Self::measure)
            .collect::<Result<_>>()?;
        let mut placed = Self {
            vector,
            lengths: Vec::new(),
            items: Vec::new(),
            key_lengths: Vec::new(),
            children,
        };
        let count = placed.vector.count;
        if let (true, Some(Column::Ints(sizes))) = (placed.vector.kind.has_items(), placed.values())
        {
            let mut end = 0;
            placed.items = [0]
                .iter()
                .chain(sizes)
                .map(|&size| {
                    end += size as u32;
                    end
                })
                .collect();
        }
        placed.lengths = match (placed.vector.kind, placed.values()) {
            (Kind::Text, Some(Column::Strings(text))) => {
                let length = |entry: usize| (text.offsets[entry + 1] - text.offsets[entry]) as u32;
                match text.codes {
                    Some(codes) => codes.iter().map(|&code| length(code as usize)).collect(),
                    None => {
                        text.offsets.windows(2).map(|ends| (ends[1] - ends[0]) as u32).collect()
                    }
                }
            }
            (Kind::Wide, _) => (0..count).map(|row| decimal_length(placed.decimal(row))).collect(),
            (Kind::Struct, _) => placed.struct_lengths()?,
            (Kind::Interval, _) => vec![INTERVAL_BYTES; count],
            (Kind::Variant, _) => {
                let parts = placed.children[0].lengths.iter().zip(&placed.children[1].lengths);
                checked(
                    parts.map(|(&value, &metadata)| 4 + u64::from(value) + u64::from(metadata)),
                )?
            }
            (Kind::Array, _) => placed.array_lengths(&placed.children[0])?,
            (Kind::Map, _) => {
                placed.key_lengths = placed.array_lengths(&placed.children[0])?;
                let values = placed.array_lengths(&placed.children[1])?;
                checked(
                    placed
                        .key_lengths
                        .iter()
                        .zip(values)
                        .map(|(&keys, values)| 8 + u64::from(keys) + u64::from(values)),
                )?
            }
            _ => Vec::new(),
        };
        // So that a null takes no room, with no test wherever lengths are added.
        for (length, &is_null) in placed.lengths.iter_mut().zip(placed.vector.nulls()) {
            *length *= u32::from(is_null == 0);
        }
        Ok(placed)
    }

    fn values(&self) -> Option<Column<'_>> {
        self.vector.columns.get(1).map(|column| column.column())
    }

    fn decimal(&self, row: usize) -> i128 {
        let half = |part: usize| {
            if let Decoded::Longs(halves) = &*self.vector.columns[part] { halves[row] } else { 0 }
        };
        join_halves(half(1), half(2))
    }

    fn is_pointed_to(&self) -> bool {
        matches!(self.vector.kind, Kind::Text | Kind::Wide) || self.vector.kind.is_nested()
    }

    fn slot_bytes(&self) -> usize {
        self.vector.kind.slot_bytes()
    }

    /// The room that a struct keeps for each of its values, if that is always the same.
    fn reserved_bytes(&self) -> Option<u32> {
        match self.vector.kind {
            Kind::Wide => Some(WIDE_BYTES),
            Kind::Interval => Some(INTERVAL_BYTES),
            _ => None,
        }
    }

    /// The bytes of a value of text or a number.
    fn bytes_at(&self, row: usize) -> &[u8] {
        match self.values() {
            Some(Column::Strings(text)) if self.lengths[row] > 0 => {
                text.entry(text.codes.map_or(row, |codes| codes[row] as usize))
            }
            Some(Column::Ints(values)) => cast_slice(&values[row..=row]),
            Some(Column::Longs(values)) => cast_slice(&values[row..=row]),
            _ => &[],
        }
    }

    fn fixed_bytes(&self) -> usize {
        flag_bytes(self.children.len()) + 8 * self.children.len()
    }

    fn struct_lengths(&self) -> Result<Vec<u32>> {
        let mut lengths = vec![self.fixed_bytes() as u64; self.vector.count];
        for field in &self.children {
            let reserved = field.reserved_bytes();
            for (total, &length) in lengths.iter_mut().zip(&field.lengths) {
                *total += u64::from(reserved.unwrap_or(padded(length)));
            }
        }
        checked(lengths.into_iter())
    }

    fn array_lengths(&self, items: &Self) -> Result<Vec<u32>> {
        // How much the items before each one point to.
        let mut total = 0;
        let pointed: Vec<u64> = [0]
            .iter()
            .chain(&items.lengths)
            .map(|&length| {
                total += u64::from(padded(length));
                total
            })
            .collect();
        let before = |item: u32| pointed.get(item as usize).copied().unwrap_or(0);
        let slot_bytes = items.slot_bytes();
        checked(self.items.windows(2).map(|bounds| {
            let count = (bounds[1] - bounds[0]) as usize;
            (8 + flag_bytes(count) + (count * slot_bytes).next_multiple_of(8)) as u64
                + before(bounds[1])
                - before(bounds[0])
        }))
    }

    /// Writes the values from `first` on, each at its start.
    fn write(&self, bytes: &mut [u8], first: usize, starts: &[u32]) -> Result<()> {
        let placed = (first..)
            .zip(starts)
            .filter(|(_, start)| **start != NOWHERE)
            .map(|(row, &start)| (row, start as usize));
        match (self.vector.kind, self.values()) {
            (Kind::Text, Some(Column::Strings(text))) => {
                for (row, start) in placed {
                    let entry = text.codes.map_or(row, |codes| codes[row] as usize);
                    let (from, length) = (text.offsets[entry] as usize, self.lengths[row] as usize);
                    match length {
                        0 => {}
                        1..=8 => put(
                            bytes,
                            start,
                            load_word(text.data, from) & u64::MAX >> (64 - 8 * length),
                        ),
                        _ => bytes[start..start + length]
                            .copy_from_slice(&text.data[from..from + length]),
                    }
                }
            }
            (Kind::Wide, _) => {
                for (row, start) in placed {
                    let length = self.lengths[row] as usize;
                    bytes[start..start + length]
                        .copy_from_slice(&self.decimal(row).to_be_bytes()[16 - length..]);
                }
            }
            (Kind::Interval | Kind::Variant, _) => {
                for (row, mut at) in placed {
                    // A variant starts with the length of its first part.
                    let length =
                        self.children[0].lengths.get(row).map(|length| length.to_le_bytes());
                    let parts = self.children.iter().map(|part| part.bytes_at(row));
                    for part in length.iter().map(|length| &length[..]).chain(parts) {
                        bytes[at..at + part.len()].copy_from_slice(part);
                        at += part.len();
                    }
                }
            }
            (Kind::Array, _) => self.write_arrays(&self.children[0], bytes, first, starts)?,
            (Kind::Map, _) => {
                placed.for_each(|(row, start)| put(bytes, start, self.key_lengths[row].into()));
                for (side, items) in (0..).zip(&self.children) {
                    let within =
                        |(&start, &keys): (&u32, &u32)| start.saturating_add(8 + side * keys);
                    let starts: Vec<u32> =
                        starts.iter().zip(&self.key_lengths[first..]).map(within).collect();
                    self.write_arrays(items, bytes, first, &starts)?;
                }
            }
            _ => self.write_structs(bytes, first, starts)?,
        }
        Ok(())
    }

    fn write_structs(&self, bytes: &mut [u8], first: usize, starts: &[u32]) -> Result<()> {
        #[inline(always)]
        fn fill<T: Copy>(
            bytes: &mut [u8],
            slot: usize,
            starts: &[u32],
            values: &[T],
            word: impl Fn(T) -> u64,
        ) {
            for (&start, &value) in
                starts.iter().zip(values).filter(|(start, _)| **start != NOWHERE)
            {
                put(bytes, start as usize + slot, word(value));
            }
        }
        let (mut cursors, mut inner) =
            (vec![self.fixed_bytes() as u32; starts.len()], vec![0; starts.len()]);
        for (ordinal, field) in self.children.iter().enumerate() {
            let (slot, kind) = (flag_bytes(self.children.len()) + 8 * ordinal, field.vector.kind);
            let reserved = field.reserved_bytes();
            match field.values() {
                _ if field.is_pointed_to() => {
                    for (((&start, &length), cursor), inner) in
                        starts.iter().zip(&field.lengths[first..]).zip(&mut cursors).zip(&mut inner)
                    {
                        *inner = start.saturating_add(*cursor);
                        if start != NOWHERE {
                            put(
                                bytes,
                                start as usize + slot,
                                u64::from(*cursor) << 32 | u64::from(length),
                            );
                        }
                        *cursor += reserved.unwrap_or(padded(length));
                    }
                }
                Some(Column::Bytes(values)) => {
                    fill(bytes, slot, starts, &values[first..], |value| u64::from(value as u8))
                }
                Some(Column::Ints(values)) => {
                    let mask = if kind == Kind::WidenedInts {
                        u64::MAX
                    } else {
                        u64::MAX >> (64 - 8 * field.slot_bytes())
                    };
                    fill(bytes, slot, starts, &values[first..], |value| value as u64 & mask);
                }
                Some(Column::Longs(values)) => {
                    fill(bytes, slot, starts, &values[first..], |value| value as u64)
                }
                Some(Column::Floats(values)) => {
                    fill(bytes, slot, starts, &values[first..], |value| value.to_bits().into())
                }
                Some(Column::Doubles(values)) => {
                    fill(bytes, slot, starts, &values[first..], f64::to_bits)
                }
                _ => {}
            }
            let nulls = field.vector.nulls().get(first..).unwrap_or_default();
            for ((&start, inner), _) in starts
                .iter()
                .zip(&mut inner)
                .zip(nulls)
                .filter(|((start, _), is_null)| **is_null != 0 && **start != NOWHERE)
            {
                bytes[start as usize + ordinal / 8] |= 1 << (ordinal % 8);
                if reserved.is_none() {
                    put(bytes, start as usize + slot, 0);
                }
                *inner = NOWHERE;
            }
            if field.is_pointed_to() {
                field.write(bytes, first, &inner)?;
            }
        }
        Ok(())
    }

    fn write_arrays(
        &self,
        items: &Self,
        bytes: &mut [u8],
        first: usize,
        starts: &[u32],
    ) -> Result<()> {
        fn copy<T: Pod>(target: &mut [u8], values: &[T], range: Range<usize>) {
            target.copy_from_slice(cast_slice(&values[range]));
        }
        let bounds = &self.items[first..=first + starts.len()];
        let (values, nulls, width) = (items.values(), items.vector.nulls(), items.slot_bytes());
        let pointed = if items.is_pointed_to() { bounds[starts.len()] - bounds[0] } else { 0 };
        let mut inner = vec![NOWHERE; pointed as usize];
        for (&start, range) in starts.iter().zip(bounds.windows(2)) {
            let (range, count) =
                (range[0] as usize..range[1] as usize, (range[1] - range[0]) as usize);
            if start == NOWHERE {
                ensure(count == 0, "a null has items")?;
                continue;
            }
            let (flags, slots) = (start as usize + 8, start as usize + 8 + flag_bytes(count));
            put(bytes, start as usize, count as u64);
            let target = &mut bytes[slots..slots + count * width];
            let inner = inner.get_mut(range.start - bounds[0] as usize..).unwrap_or_default();
            match values {
                _ if items.is_pointed_to() => {
                    let mut cursor = (slots + count * 8) as u32 - start;
                    for ((slot, &length), inner) in target
                        .as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(&items.lengths[range.clone()])
                        .zip(&mut *inner)
                    {
                        *slot = (u64::from(cursor) << 32 | u64::from(length)).to_le_bytes();
                        *inner = start + cursor;
                        cursor += padded(length);
                    }
                }
                Some(Column::Ints(values)) if width != 4 => {
                    for (slot, &value) in target.chunks_exact_mut(width).zip(&values[range.clone()])
                    {
                        slot.copy_from_slice(&i64::from(value).to_le_bytes()[..width]);
                    }
                }
                Some(Column::Bytes(values)) => copy(target, values, range.clone()),
                Some(Column::Ints(values)) => copy(target, values, range.clone()),
                Some(Column::Longs(values)) => copy(target, values, range.clone()),
                Some(Column::Floats(values)) => copy(target, values, range.clone()),
                Some(Column::Doubles(values)) => copy(target, values, range.clone()),
                _ => {}
            }
            for (index, _) in nulls
                .get(range)
                .unwrap_or_default()
                .iter()
                .enumerate()
                .filter(|(_, is_null)| **is_null != 0)
            {
                bytes[flags + index / 8] |= 1 << (index % 8);
                bytes[slots + index * width..][..width].fill(0);
                if let Some(inner) = inner.get_mut(index) {
                    *inner = NOWHERE;
                }
            }
        }
        if items.is_pointed_to() { items.write(bytes, bounds[0] as usize, &inner) } else { Ok(()) }
    }
}
