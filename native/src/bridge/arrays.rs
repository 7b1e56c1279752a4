//! Copies flat columns to and from the JVM's arrays.

use bytemuck::{cast_slice, cast_slice_mut};
use jni::Env;
use jni::objects::{JIntArray, JObjectArray, JPrimitiveArray, Reference};
use jni::sys::jint;

use super::bulk::{self, Element};
use super::guard::{Outcome, unsigned};
use crate::codec::{
    Column, Found, MAX_ARRAY, Memo, Pause, Scratch, Strings, kind, prepare, prepare_as,
};
use crate::error::{Error, ensure};

// A column's slots in `layout`.
const KIND: usize = 0;
pub const INDEX: usize = 1;
const COUNT: usize = 2;
const ENTRIES: usize = 3;
const PAUSES: usize = 4;
/// When decoding, that slot is for this.
const PLACE: usize = 4;
// A column's slots in `arrays`.
const VALUES: usize = 0;
const DATA: usize = 1;
const CODES: usize = 2;
const MEMO: usize = 3;
pub const SLOTS: usize = 5;

/// A Java `Object[]` of primitive arrays.
pub struct Arrays<'a, 'l> {
    pub env: &'a mut Env<'l>,
    pub table: &'a JObjectArray<'l>,
}

impl<'l> Arrays<'_, 'l> {
    fn get<T: Element>(&mut self, slot: usize) -> Outcome<JPrimitiveArray<'l, T>>
    where
        JPrimitiveArray<'l, T>: Reference<Kind<'l> = JPrimitiveArray<'l, T>>,
    {
        let array = self.table.get_element(self.env, slot)?;
        Ok(self.env.cast_local::<JPrimitiveArray<'l, T>>(array)?)
    }

    pub fn read<'b, T: Element>(&mut self, slot: usize, into: &'b mut [T]) -> Outcome<&'b [T]>
    where
        JPrimitiveArray<'l, T>: Reference<Kind<'l> = JPrimitiveArray<'l, T>>,
    {
        let array = self.get(slot)?;
        if is_bulk(into) {
            bulk::read(self.env, &array, into)?;
        } else {
            array.get_region(self.env, 0, into)?;
        }
        self.env.delete_local_ref(array);
        Ok(into)
    }

    /// Copies `values` to the start of the array in `slot`, or of a new one if that is too short.
    pub fn write<T: Element>(&mut self, slot: usize, values: &[T], exact: bool) -> Outcome<()>
    where
        JPrimitiveArray<'l, T>: Reference<Kind<'l> = JPrimitiveArray<'l, T>>,
    {
        let array = self.with_room(slot, values.len(), exact)?;
        if is_bulk(values) {
            bulk::write(self.env, cast_slice(values), &array)?;
        } else {
            array.set_region(self.env, 0, values)?;
        }
        self.env.delete_local_ref(array);
        Ok(())
    }

    fn write_raw<T: Element>(&mut self, slot: usize, bytes: &[u8]) -> Outcome<()>
    where
        JPrimitiveArray<'l, T>: Reference<Kind<'l> = JPrimitiveArray<'l, T>>,
    {
        let array = self.with_room::<T>(slot, bytes.len() / size_of::<T>(), false)?;
        bulk::write(self.env, bytes, &array)?;
        self.env.delete_local_ref(array);
        Ok(())
    }

    fn with_room<T: Element>(
        &mut self,
        slot: usize,
        count: usize,
        exact: bool,
    ) -> Outcome<JPrimitiveArray<'l, T>>
    where
        JPrimitiveArray<'l, T>: Reference<Kind<'l> = JPrimitiveArray<'l, T>>,
    {
        let mut array = self.get(slot)?;
        let length = array.len(self.env)?;
        if length < count || exact && length > count {
            self.env.delete_local_ref(array);
            // Spare room, once a second batch shows that there will be more.
            let spare = if exact || length == 0 { 0 } else { (count / 8).min(64 << 10) };
            array = JPrimitiveArray::new(self.env, (count + spare).min(MAX_ARRAY + 1))?;
            self.table.set_element(self.env, slot, &array)?;
        }
        Ok(array)
    }

    /// Lends `work` a column's memo, and stores it again.
    pub fn with_memo(
        &mut self,
        first: usize,
        layout: &mut [jint],
        work: impl FnOnce(&mut Memo) -> crate::error::Result<()>,
    ) -> Outcome<()> {
        let [packing, dictionary, ..] = layout[PAUSES].to_le_bytes().map(Pause);
        let mut memo = Memo { packing, dictionary, text: Vec::new() };
        let has_text = layout[KIND] == jint::from(kind::STRINGS);
        if has_text {
            let array = self.get::<i8>(first + MEMO)?;
            memo.text = self.env.convert_byte_array(&array)?;
            self.env.delete_local_ref(array);
        }
        work(&mut memo)?;
        layout[PAUSES] = jint::from_le_bytes([memo.packing.0, memo.dictionary.0, 0, 0]);
        if has_text { self.write::<i8>(first + MEMO, cast_slice(&memo.text), true) } else { Ok(()) }
    }

    pub fn read_column<'s>(
        &mut self,
        first: usize,
        layout: &[jint],
        scratch: &'s mut Scratch,
    ) -> Outcome<Column<'s>> {
        let (slot, count) = (first + VALUES, unsigned(layout[COUNT])?);
        let Scratch { words, offsets, codes, text, .. } = scratch;
        Ok(match layout[KIND] as u8 {
            kind::BYTES => Column::Bytes(self.read(slot, prepare_as(words, count)?)?),
            kind::INTS => Column::Ints(self.read(slot, prepare_as(words, count)?)?),
            kind::LONGS => Column::Longs(self.read(slot, prepare_as(words, count)?)?),
            kind::FLOATS => Column::Floats(self.read(slot, prepare_as(words, count)?)?),
            kind::DOUBLES => Column::Doubles(self.read(slot, prepare_as(words, count)?)?),
            kind::STRINGS => {
                let (entries, codes) = match usize::try_from(layout[ENTRIES]) {
                    Ok(entries) => {
                        (entries, Some(self.read(first + CODES, prepare(codes, count)?)?))
                    }
                    Err(_) => (count, None),
                };
                let offsets = self.read(slot, prepare(offsets, entries + 1)?)?;
                let data = cast_slice_mut(prepare(text, unsigned(offsets[entries])?)?);
                let data = cast_slice(self.read::<i8>(first + DATA, data)?);
                Column::Strings(Strings { offsets, data, codes })
            }
            _ => return Err(Error::Misuse("unknown column kind").into()),
        })
    }

    /// Hands over a column of `batch`. Values that are bytes of that batch stay there, if the JVM allows.
    pub fn write_found(
        &mut self,
        first: usize,
        layout: &mut [jint],
        found: Found,
        batch: &[u8],
    ) -> Outcome<()> {
        let may_stay = std::mem::take(&mut layout[PLACE]) != 0;
        let mut stays = |bytes: &[u8]| {
            let is_part =
                bytes.len() >= bulk::MIN_BYTES && batch.as_ptr_range().contains(&bytes.as_ptr());
            if may_stay && is_part {
                layout[PLACE] = (bytes.as_ptr().addr() - batch.as_ptr().addr()) as jint;
            }
            may_stay && is_part
        };
        match found {
            Found::Decoded(Column::Strings(strings)) if stays(strings.data) => {
                self.write_column(first, layout, Column::Strings(Strings { data: &[], ..strings }))
            }
            Found::Decoded(column) => self.write_column(first, layout, column),
            Found::Raw { kind, count, bytes } => {
                let is_left = stays(bytes);
                note(layout, kind, count)?;
                match kind {
                    _ if is_left => Ok(()),
                    kind::INTS => self.write_raw::<i32>(first + VALUES, bytes),
                    kind::LONGS => self.write_raw::<i64>(first + VALUES, bytes),
                    kind::FLOATS => self.write_raw::<f32>(first + VALUES, bytes),
                    _ => self.write_raw::<f64>(first + VALUES, bytes),
                }
            }
        }
    }

    pub fn write_column(
        &mut self,
        first: usize,
        layout: &mut [jint],
        column: Column,
    ) -> Outcome<()> {
        let (kind, count) = column.kind_and_count();
        note(layout, kind, count)?;
        let slot = first + VALUES;
        match column {
            Column::Bytes(values) => self.write(slot, values, false),
            Column::Ints(values) => self.write(slot, values, false),
            Column::Longs(values) => self.write(slot, values, false),
            Column::Floats(values) => self.write(slot, values, false),
            Column::Doubles(values) => self.write(slot, values, false),
            Column::Strings(Strings { offsets, data, codes }) => {
                layout[ENTRIES] = codes.map_or(-1, |_| offsets.len() as jint - 1);
                self.write(slot, offsets, false)?;
                self.write::<i8>(first + DATA, cast_slice(data), false)?;
                codes.map_or(Ok(()), |codes| self.write(first + CODES, codes, false))
            }
        }
    }
}

fn note(layout: &mut [jint], kind: u8, count: usize) -> Outcome<()> {
    layout[COUNT] = count as jint;
    Ok(ensure(jint::from(kind) == layout[KIND], "a column is of the wrong kind")?)
}

/// JNI's own copy of bytes is as fast as any.
fn is_bulk<T>(values: &[T]) -> bool {
    size_of::<T>() > 1 && size_of_val(values) >= bulk::MIN_BYTES
}

pub fn read_ints(env: &Env, layout: &JIntArray) -> Outcome<Vec<jint>> {
    let mut slots = vec![0; layout.len(env)?];
    layout.get_region(env, 0, &mut slots)?;
    Ok(slots)
}
