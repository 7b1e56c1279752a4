use std::sync::{Arc, LazyLock};

use bytemuck::cast_slice;
use jni::objects::{JByteArray, JIntArray, JLongArray, JObject, JObjectArray};
use jni::sys::{jboolean, jint, jlong};
use parking_lot::Mutex;

use super::arrays::{Arrays, INDEX, SLOTS, read_ints};
use super::guard::{Outcome, unsigned};
use super::host::JvmHost;
use super::lookup::LOOKUPS;
use super::store::leased;
use crate::scan::{Joined, Part, Place, Progress, Scan, Source};
use crate::store::{Handle, Handles};

/// Only a scan's own reader takes its lock, so it may be held while the JVM is called.
pub static SCANS: LazyLock<Handles<Arc<Mutex<Scan>>>> = LazyLock::new(Handles::new);

fn with<T>(scan: jlong, act: impl FnOnce(&mut Scan) -> Outcome<T>) -> Outcome<T> {
    act(&mut SCANS.get(scan as Handle)?.lock())
}

export! { fn openScan(env, program: JByteArray<'l>, lookups: JLongArray<'l>) -> jlong {
    let mut handles = vec![0; lookups.len(env)?];
    lookups.get_region(env, 0, &mut handles)?;
    let tables = handles.iter().map(|&handle| LOOKUPS.get(handle as Handle)).collect::<Result<_, _>>()?;
    let scan = Scan::new(&env.convert_byte_array(&program)?, tables)?;
    Ok(SCANS.insert(Arc::new(Mutex::new(scan)))? as jlong)
} }

export! { fn closeScan(_, scan: jlong) -> () {
    SCANS.remove(scan as Handle);
    Ok(())
} }

export! { fn scanBatch(
    env, scan: jlong, parts: JLongArray<'l>, on_heap: JByteArray<'l>, fields: JIntArray<'l>, rows: jint,
    decoded_bytes: jlong,
) -> jboolean {
    let mut words = vec![0; parts.len(env)?];
    parts.get_region(env, 0, &mut words)?;
    let mut joined = Joined { parts: Vec::new(), fields: Vec::new() };
    for &[store, lease, offset, length, statistics] in words.as_chunks().0 {
        let source = match lease {
            0 => Source::Bytes(env.convert_byte_array(&on_heap)?),
            _ => Source::Block { block: leased(store, lease)?, offset: unsigned(offset)?, length: unsigned(length)? },
        };
        joined.parts.push(Part { source, statistics: unsigned(statistics)? });
    }
    for &[part, ordinal, first, width] in read_ints(env, &fields)?.as_chunks().0 {
        let (part, ordinal) = (unsigned(part)?, unsigned(ordinal)?);
        joined.fields.push(Place { part, ordinal, first: unsigned(first)?, width: unsigned(width)? });
    }
    let source = if joined.fields.is_empty() && joined.parts.len() == 1 {
        joined.parts.remove(0).source
    } else {
        Source::Joined(joined)
    };
    with(scan, |scan| Ok(scan.feed(source, unsigned(rows)?, decoded_bytes.max(0) as usize)?))
} }

export! { fn scanFinish(_, scan: jlong, is_last: jboolean) -> () {
    with(scan, |scan| {
        scan.finish(is_last);
        Ok(())
    })
} }

export! { fn scanAdvance(env, scan: jlong, host: JObject<'l>, exchange: JObjectArray<'l>) -> jint {
    let mut host = JvmHost { arrays: Arrays { env, table: &exchange }, host: &host };
    with(scan, |scan| {
        Ok(match scan.advance(&mut host)? {
            Progress::Rows(rows) => rows as jint,
            Progress::Drained => 0,
            Progress::Failed => -1,
        })
    })
} }

export! { fn scanDropped(_, scan: jlong) -> jlong { with(scan, |scan| Ok(scan.take_dropped() as jlong)) } }

export! { fn scanColumns(env, scan: jlong, layout: JIntArray<'l>, table: JObjectArray<'l>) -> () {
    let mut slots = read_ints(env, &layout)?;
    let mut arrays = Arrays { env, table: &table };
    for (layout, first) in slots.chunks_exact_mut(SLOTS).zip((0..).step_by(SLOTS)) {
        let column = with(scan, |scan| Ok(scan.flat_column(unsigned(layout[INDEX])?)?))?;
        arrays.write_column(first, layout, column.column())?;
    }
    Ok(layout.set_region(env, 0, &slots)?)
} }

export! { fn scanRows(env, scan: jlong, out: JObjectArray<'l>) -> jint {
    with(scan, |scan| {
        let (bytes, ends) = scan.next_rows()?;
        let mut arrays = Arrays { env, table: &out };
        arrays.write::<i8>(0, cast_slice(bytes), false)?;
        arrays.write(1, &ends, false)?;
        Ok(ends.len() as jint)
    })
} }

export! { fn scanArrowLoad(env, scan: jlong, forms: JByteArray<'l>) -> () {
    let forms = env.convert_byte_array(&forms)?;
    with(scan, |scan| Ok(scan.load_arrow(&forms)?))
} }

export! { fn scanArrowCut(
    env, scan: jlong, max_rows: jint, max_bytes: jlong, is_last: jboolean, out: JObjectArray<'l>,
) -> jint {
    let (max_rows, max_bytes) = (unsigned(max_rows)?, unsigned(max_bytes)?);
    let Some(header) = with(scan, |scan| Ok(scan.arrow.cut(max_rows, max_bytes, is_last)?))? else { return Ok(0) };
    let mut arrays = Arrays { env, table: &out };
    arrays.write(0, &header.nodes, true)?;
    arrays.write(1, &header.buffer_lengths, true)?;
    Ok(header.rows as jint)
} }

export! { fn scanArrowRead(env, scan: jlong, piece: JByteArray<'l>) -> () {
    let (mut filled, length) = (0, piece.len(env)?);
    with(scan, |scan| {
        while filled < length {
            let bytes = scan.arrow.read(length - filled)?;
            piece.set_region(env, filled as jint, cast_slice(bytes))?;
            filled += bytes.len();
        }
        Ok(())
    })
} }
