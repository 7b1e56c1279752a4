use std::sync::{Arc, LazyLock};

use jni::objects::JLongArray;
use jni::sys::{jboolean, jfloat, jint, jlong};
use parking_lot::Mutex;

use super::guard::Outcome;
use crate::policy::{Demand, Exit, Key, Order, Ranking, Request};
use crate::store::{Handle, Handles};

static RANKINGS: LazyLock<Handles<Arc<Mutex<Ranking>>>> = LazyLock::new(Handles::new);

/// Does nothing once the ranking is closed, since tasks may outlive their executor's plugin.
fn with<T: Default>(ranking: jlong, act: impl FnOnce(&mut Ranking) -> T) -> Outcome<T> {
    Ok(RANKINGS.get(ranking as Handle).map(|found| act(&mut found.lock())).unwrap_or_default())
}

fn key(block: jlong) -> Key {
    Key { rdd: (block >> 32) as u32, partition: block as u32 }
}

fn exit(code: jint) -> Exit {
    match code {
        0 => Exit::Lost,
        1 => Exit::ToDisk,
        _ => Exit::Written,
    }
}

export! { fn openRanking(_, by_value: jboolean) -> jlong {
    let order = if by_value { Order::Value } else { Order::LeastRecent };
    Ok(RANKINGS.insert(Arc::new(Mutex::new(Ranking::new(order))))? as jlong)
} }

export! { fn closeRanking(_, ranking: jlong) -> () {
    RANKINGS.remove(ranking as Handle);
    Ok(())
} }

export! { fn setPriority(_, ranking: jlong, rdd: jint, priority: jint) -> () {
    with(ranking, |ranking| ranking.set_priority(rdd as u32, priority))
} }

export! { fn touch(_, ranking: jlong, block: jlong) -> () {
    with(ranking, |ranking| ranking.touch(key(block)))
} }

export! { fn admit(_, ranking: jlong, block: jlong, bytes: jlong, nanos: jlong, to: jint, group: jint) -> () {
    with(ranking, |ranking| ranking.admit(key(block), bytes as u64, nanos.try_into().ok(), exit(to), group as u32))
} }

export! { fn setExit(_, ranking: jlong, block: jlong, to: jint) -> () {
    with(ranking, |ranking| ranking.set_exit(key(block), exit(to)))
} }

export! { fn leave(_, ranking: jlong, block: jlong) -> () {
    with(ranking, |ranking| ranking.leave(key(block)))
} }

export! { fn forget(_, ranking: jlong, rdd: jint) -> () {
    with(ranking, |ranking| ranking.forget(rdd as u32))
} }

export! { fn victims(
    env, ranking: jlong, block: jlong, cost: jfloat, to: jint, group: jint, bytes: jlong, busy: JLongArray<'l>,
    disk_has_room: jboolean,
) -> JLongArray<'l> {
    let mut packed = vec![0; busy.len(env)?];
    busy.get_region(env, 0, &mut packed)?;
    let busy: Vec<Key> = packed.into_iter().map(key).collect();
    let demand = match block {
        -1 => Demand::Execution,
        -2 => Demand::WriteAhead,
        _ => {
            let (cost, group) = (Some(cost).filter(|cost| *cost >= 0.0), group.try_into().ok());
            Demand::Block { key: key(block), cost, exit: exit(to), group }
        }
    };
    let request = Request { demand, bytes: bytes as u64, busy: &busy, disk_has_room };
    let victims = with(ranking, |ranking| ranking.victims(request))?;
    let pack = |key: &Key| jlong::from(key.rdd) << 32 | jlong::from(key.partition);
    let packed: Vec<jlong> = victims.iter().map(pack).collect();
    let result = JLongArray::new(env, packed.len())?;
    result.set_region(env, 0, &packed)?;
    Ok(result)
} }
