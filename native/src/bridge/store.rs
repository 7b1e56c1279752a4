use std::path::Path;
use std::sync::{Arc, LazyLock};

use bytemuck::{cast_slice, cast_slice_mut};
use jni::objects::{JByteArray, JLongArray, JObject, JString};
use jni::sys::{jboolean, jint, jlong};
use jni::{jni_sig, jni_str};

use super::guard::{Outcome, unsigned};
use super::lookup::LOOKUPS;
use super::scan::SCANS;
use super::with_workspace;
use crate::codec::prepare;
use crate::store::{Block, Handle, Handles, Store, Usage};

static STORES: LazyLock<Handles<Arc<Store>>> = LazyLock::new(Handles::new);

pub fn find(store: jlong) -> Outcome<Arc<Store>> {
    Ok(STORES.get(store as Handle)?)
}

pub fn leased(store: jlong, lease: jlong) -> Outcome<Arc<Block>> {
    Ok(find(store)?.block(lease as Handle)?)
}

export! { fn openStore(_, budget: jlong) -> jlong {
    Ok(STORES.insert(Arc::new(Store::new(unsigned(budget)?)))? as jlong)
} }

export! { fn closeStore(_, store: jlong) -> () {
    STORES.remove(store as Handle).inspect(|store| store.close());
    Ok(())
} }

export! { fn usage(env, store: jlong, out: JLongArray<'l>) -> () {
    let usage = find(store).map(|store| store.usage()).unwrap_or_default();
    let Usage { memory_bytes, blocks, mapped_bytes, mappings, handles } = usage;
    let handles = handles + SCANS.count() + LOOKUPS.count();
    let figures = [memory_bytes, blocks, mapped_bytes, mappings, handles].map(|n| n as jlong);
    Ok(out.set_region(env, 0, &figures)?)
} }

export! { fn capacityFor(_, length: jlong) -> jlong {
    Ok(Store::capacity_for(unsigned(length)?) as jlong)
} }

export! { fn begin(_, store: jlong) -> jlong { Ok(find(store)?.begin()? as jlong) } }

export! { fn reserve(_, store: jlong, draft: jlong, length: jlong) -> jboolean {
    Ok(find(store)?.reserve(draft as Handle, unsigned(length)?)?)
} }

export! { fn append(env, store: jlong, draft: jlong, source: JByteArray<'l>, from: jint, length: jint) -> () {
    const PIECE_BYTES: usize = 64 << 10;
    let (store, length) = (find(store)?, unsigned(length)?);
    // Through a small buffer, so that no call into the JVM happens under the draft's lock.
    with_workspace(|workspace| {
        for done in (0..length).step_by(PIECE_BYTES) {
            let piece = prepare(&mut workspace.column.text, PIECE_BYTES.min(length - done))?;
            source.get_region(env, from.wrapping_add(done as jint), cast_slice_mut(piece))?;
            store.append(draft as Handle, piece)?;
        }
        Ok(())
    })
} }

export! { fn appendStaged(_, store: jlong, draft: jlong) -> () {
    Ok(find(store)?.append_staged(draft as Handle)?)
} }

export! { fn readStaged(env, store: jlong, draft: jlong, target: JByteArray<'l>) -> () {
    let copy = |batch: &mut Vec<u8>| target.set_region(env, 0, cast_slice(batch));
    Ok(find(store)?.with_staged(draft as Handle, copy)??)
} }

export! { fn limitSpare(_, store: jlong, bytes: jlong) -> () {
    let bytes = unsigned(bytes)?;
    _ = find(store).map(|store| store.limit_spare(bytes));
    Ok(())
} }

export! { fn discard(_, store: jlong, draft: jlong) -> () {
    _ = find(store).map(|store| store.discard(draft as Handle));
    Ok(())
} }

export! { fn seal(_, store: jlong, draft: jlong, trusted: jboolean) -> jlong {
    Ok(find(store)?.seal(draft as Handle, trusted)? as jlong)
} }

export! { fn map(env, store: jlong, path: JString<'l>, length: jlong, whole: jboolean) -> jlong {
    Ok(find(store)?.map(Path::new(&path.try_to_string(env)?), unsigned(length)?, whole)? as jlong)
} }

export! { fn writeAhead(env, store: jlong, lease: jlong, path: JString<'l>) -> jlong {
    let ticket = find(store)?.write_ahead(lease as Handle, path.try_to_string(env)?.into())?;
    Ok(ticket.unwrap_or(0) as jlong)
} }

export! { fn settle(_, store: jlong, ticket: jlong, wanted: jboolean) -> jboolean {
    Ok(find(store).is_ok_and(|store| store.settle(ticket as Handle, wanted)))
} }

export! { fn share(_, store: jlong, lease: jlong) -> jlong {
    Ok(find(store)?.share(lease as Handle)? as jlong)
} }

export! { fn release(_, store: jlong, lease: jlong) -> () {
    _ = find(store).map(|store| store.release(lease as Handle));
    Ok(())
} }

export! { fn footprint(_, store: jlong, lease: jlong) -> jlong {
    Ok(leased(store, lease)?.footprint() as jlong)
} }

export! { fn lend(env, store: jlong, lease: jlong, offset: jlong, length: jint, user: JObject<'l>) -> () {
    let block = leased(store, lease)?;
    let address = block.resident(unsigned(offset)?, unsigned(length)?)?.as_ptr() as jlong;
    env.call_method(&user, jni_str!("accept"), jni_sig!("(J)V"), &[address.into()])?;
    drop(block);
    Ok(())
} }

export! { fn read(
    env, store: jlong, lease: jlong, offset: jlong, target: JByteArray<'l>, from: jint, length: jint,
) -> () {
    let block = leased(store, lease)?;
    with_workspace(|workspace| {
        let bytes = block.range(unsigned(offset)?, unsigned(length)?, &mut workspace.batch)?;
        Ok(target.set_region(env, from, cast_slice(bytes))?)
    })
} }
