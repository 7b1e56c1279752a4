use bytemuck::{cast_slice, cast_slice_mut};
use jni::Env;
use jni::objects::{JByteArray, JIntArray, JObjectArray};
use jni::sys::{jint, jlong};

use super::arrays::{Arrays, INDEX, SLOTS, read_ints};
use super::bulk;
use super::guard::{Outcome, unsigned};
use super::store::{find, leased};
use super::with_workspace;
use crate::codec::{BatchReader, BatchWriter, Compression, MAX_ARRAY, Memo, Scratch, prepare};
use crate::error::Error;
use crate::format::ColumnSet;
use crate::scan::{Collector, role};
use crate::store::Handle;

fn encode_into<'l>(
    env: &mut Env<'l>,
    (layout, table): (&JIntArray<'l>, &JObjectArray<'l>),
    compression: jint,
    scratch: &mut Scratch,
    out: &mut Vec<u8>,
) -> Outcome<jint> {
    let compression = match compression {
        0 => Compression::None,
        1 => Compression::Auto,
        2 => Compression::Zstd,
        _ => return Err(Error::Misuse("unknown compression").into()),
    };
    let mut slots = read_ints(env, layout)?;
    // When encoding, a column's index is implied, and that slot holds its role in the statistics.
    let mut statistics = (slots.get(INDEX) == Some(&role::NULLS)).then(Collector::default);
    let columns = slots.len() / SLOTS + statistics.as_ref().map_or(0, |_| 2);
    let mut batch = BatchWriter::new(out, columns, compression);
    let mut arrays = Arrays { env, table };
    for (layout, first) in slots.chunks_exact_mut(SLOTS).zip((0..).step_by(SLOTS)) {
        let column = arrays.read_column(first, layout, scratch)?;
        arrays.with_memo(first, layout, |memo| batch.push(column, memo))?;
        statistics.iter_mut().for_each(|statistics| statistics.observe(layout[INDEX], column));
    }
    for column in statistics.map(Collector::finish).transpose()?.into_iter().flatten() {
        batch.push(column.column(), &mut Memo::new())?;
    }
    layout.set_region(env, 0, &slots)?;
    Ok(out.len() as jint)
}

export! { fn encode(
    env, layout: JIntArray<'l>, arrays: JObjectArray<'l>, compression: jint, out: JObjectArray<'l>,
) -> jint {
    with_workspace(|workspace| {
        let (scratch, batch) = (&mut workspace.column, &mut workspace.batch);
        let length = encode_into(env, (&layout, &arrays), compression, scratch, batch)?;
        Arrays { env, table: &out }.write::<i8>(0, cast_slice(batch), false)?;
        Ok(length)
    })
} }

export! { fn stage(
    env, store: jlong, draft: jlong, layout: JIntArray<'l>, arrays: JObjectArray<'l>, compression: jint,
) -> jint {
    find(store)?.with_staged(draft as Handle, |batch| {
        with_workspace(|workspace| encode_into(env, (&layout, &arrays), compression, &mut workspace.column, batch))
    })?
} }

fn decode<'l>(
    env: &mut Env<'l>,
    (bytes, verify): (&[u8], bool),
    (layout, mut slots): (&JIntArray<'l>, Vec<jint>),
    table: &JObjectArray<'l>,
    scratch: &mut Scratch,
) -> Outcome<()> {
    let batch = BatchReader::open(bytes, verify, MAX_ARRAY)?;
    let mut arrays = Arrays { env, table };
    for (layout, first) in slots.chunks_exact_mut(SLOTS).zip((0..).step_by(SLOTS)) {
        let found = batch.find(unsigned(layout[INDEX])?, bulk::MIN_BYTES, scratch)?;
        arrays.write_found(first, layout, found, bytes)?;
    }
    Ok(layout.set_region(env, 0, &slots)?)
}

export! { fn decodeBytes(
    env, source: JByteArray<'l>, from: jint, length: jint, layout: JIntArray<'l>, arrays: JObjectArray<'l>,
) -> () {
    with_workspace(|workspace| {
        let bytes = prepare(&mut workspace.batch, unsigned(length)?)?;
        source.get_region(env, from, cast_slice_mut(bytes))?;
        let slots = read_ints(env, &layout)?;
        decode(env, (bytes, true), (&layout, slots), &arrays, &mut workspace.column)
    })
} }

export! { fn decodeBlock(
    env, store: jlong, lease: jlong, offset: jlong, length: jint, layout: JIntArray<'l>, arrays: JObjectArray<'l>,
) -> () {
    let block = leased(store, lease)?;
    let slots = read_ints(env, &layout)?;
    with_workspace(|workspace| {
        let columns = slots.chunks_exact(SLOTS).map(|column| column[INDEX] as usize);
        let bytes = block.batch(unsigned(offset)?, unsigned(length)?, columns, &mut workspace.batch)?;
        decode(env, (bytes, !block.trusted()), (&layout, slots), &arrays, &mut workspace.column)
    })
} }

export! { fn checkBytes(env, source: JByteArray<'l>, from: jint, length: jint) -> () {
    with_workspace(|workspace| {
        let bytes = prepare(&mut workspace.batch, unsigned(length)?)?;
        source.get_region(env, from, cast_slice_mut(bytes))?;
        Ok(ColumnSet::open(bytes)?.check()?)
    })
} }

export! { fn checkBlock(_, store: jlong, lease: jlong, offset: jlong, length: jint) -> () {
    let (block, offset, length) = (leased(store, lease)?, unsigned(offset)?, unsigned(length)?);
    with_workspace(|workspace| Ok(ColumnSet::open(block.range(offset, length, &mut workspace.batch)?)?.check()?))
} }
