//! Copies flat columns to and from the JVM's arrays.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use jni::Env;
use jni::objects::{JIntArray, JObjectArray, JPrimitiveArray, Reference, TypeArray};
use jni::sys::jint;

use super::guard::{Outcome, unsigned};
use crate::codec::{Column, MAX_ARRAY, Memo, Pause, Scratch, Strings, kind, prepare, prepare_as};
use crate::error::{Error, ensure};

// A column's slots in `layout`.
const KIND: usize = 0;
pub const INDEX: usize = 1;
const COUNT: usize = 2;
const ENTRIES: usize = 3;
const PAUSES: usize = 4;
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

pub trait Element: TypeArray + Pod {}
impl<T: TypeArray + Pod> Element for T {}

impl<'l> Arrays<'_, 'l> {
    fn get<T: Element>(&mut self, slot: usize) -> Outcome<JPrimitiveArray<'l, T>>
    where
        JPrimitiveArray<'l, T>: Reference<Kind<'l> = JPrimitiveArray<'l, T>>,
    {
        let array = self.table.get_element(self.env, slot)?;
        Ok(self.env.cast_local::<JPrimitiveArray<'l, T>>(array)?)
    }

    fn read<'b, T: Element>(&mut self, slot: usize, into: &'b mut [T]) -> Outcome<&'b [T]>
    where
        JPrimitiveArray<'l, T>: Reference<Kind<'l> = JPrimitiveArray<'l, T>>,
    {
        let array = self.get(slot)?;
        array.get_region(self.env, 0, into)?;
        self.env.delete_local_ref(array);
        Ok(into)
    }

    /// Copies `values` to the start of the array in `slot`, or of a new one if that is too short.
    pub fn write<T: Element>(&mut self, slot: usize, values: &[T], exact: bool) -> Outcome<()>
    where
        JPrimitiveArray<'l, T>: Reference<Kind<'l> = JPrimitiveArray<'l, T>>,
    {
        let mut array = self.get(slot)?;
        let length = array.len(self.env)?;
        if length < values.len() || exact && length > values.len() {
            self.env.delete_local_ref(array);
            // Spare room, once a second batch shows that there will be more.
            let spare = if exact || length == 0 { 0 } else { (values.len() / 8).min(64 << 10) };
            array = JPrimitiveArray::new(self.env, (values.len() + spare).min(MAX_ARRAY + 1))?;
            self.table.set_element(self.env, slot, &array)?;
        }
        array.set_region(self.env, 0, values)?;
        self.env.delete_local_ref(array);
        Ok(())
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

    pub fn write_column(
        &mut self,
        first: usize,
        layout: &mut [jint],
        column: Column,
    ) -> Outcome<()> {
        let (kind, count) = column.kind_and_count();
        ensure(jint::from(kind) == layout[KIND], "a column is of the wrong kind")?;
        layout[COUNT] = count as jint;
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

pub fn read_ints(env: &Env, layout: &JIntArray) -> Outcome<Vec<jint>> {
    let mut slots = vec![0; layout.len(env)?];
    layout.get_region(env, 0, &mut slots)?;
    Ok(slots)
}
