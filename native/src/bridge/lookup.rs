use std::sync::{Arc, LazyLock};

use jni::objects::{JByteArray, JObject, JObjectArray};
use jni::sys::jlong;

use super::arrays::Arrays;
use super::host::JvmHost;
use crate::codec::Entries;
use crate::scan::{Lookup, LookupBuilder};
use crate::store::{Handle, Handles};

pub static LOOKUPS: LazyLock<Handles<Arc<Lookup>>> = LazyLock::new(Handles::new);

export! { fn buildLookup(env, kinds: JByteArray<'l>, source: JObject<'l>, exchange: JObjectArray<'l>) -> jlong {
    let mut builder = LookupBuilder::new(&env.convert_byte_array(&kinds)?)?;
    let mut host = JvmHost { arrays: Arrays { env, table: &exchange }, host: &source };
    loop {
        let mut rows = Entries::default();
        host.take_rows(&mut rows)?;
        if rows.len() == 0 {
            return Ok(LOOKUPS.insert(Arc::new(builder.finish()))? as jlong);
        }
        builder.add(&rows)?;
    }
} }

export! { fn lookupBytes(_, lookup: jlong) -> jlong { Ok(LOOKUPS.get(lookup as Handle)?.bytes as jlong) } }

export! { fn closeLookup(_, lookup: jlong) -> () {
    LOOKUPS.remove(lookup as Handle);
    Ok(())
} }
