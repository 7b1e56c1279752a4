use jni::objects::{JByteArray, JIntArray, JLongArray, JObjectArray};
use jni::sys::{jint, jlong};

use super::arrays::{Arrays, read_ints};
use super::guard::unsigned;
use super::store::leased;
use crate::format::batch_file::{self, Header};

fn words_of(offset: usize, header: &Header) -> [i64; 4] {
    [header.rows.into(), header.decoded_bytes as i64, header.length.into(), offset as i64]
}

export! { fn writeBatchHeader(
    env, number: jint, rows: jint, decoded_bytes: jlong, length: jint, out: JByteArray<'l>,
) -> () {
    let header = Header::new(number as u32, rows as u32, decoded_bytes as u64, length as u32);
    Ok(out.set_region(env, 0, bytemuck::cast_slice(header.bytes()))?)
} }

export! { fn readBatchHeader(env, bytes: JByteArray<'l>, number: jint, out: JLongArray<'l>) -> () {
    let header = Header::parse(&env.convert_byte_array(&bytes)?, number as u32)?;
    Ok(out.set_region(env, 0, &words_of(0, &header))?)
} }

export! { fn listBatches(env, store: jlong, lease: jlong, length: jlong, out: JObjectArray<'l>) -> () {
    let (block, mut spare) = (leased(store, lease)?, Vec::new());
    let header_at = |offset, number| Header::parse(block.range(offset, Header::BYTES, &mut spare)?, number);
    let batches = batch_file::list(unsigned(length)?, header_at)?;
    let words: Vec<i64> = batches.iter().flat_map(|(offset, header)| words_of(*offset, header)).collect();
    Arrays { env, table: &out }.write(0, &words, true)
} }

export! { fn checkColumns(
    env, store: jlong, lease: jlong, offset: jlong, length: jint, columns: JIntArray<'l>,
) -> () {
    let (block, offset, length) = (leased(store, lease)?, unsigned(offset)?, unsigned(length)?);
    for index in read_ints(env, &columns)? {
        block.column(offset, length, unsigned(index)?)?;
    }
    Ok(())
} }
