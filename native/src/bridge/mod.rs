//! The JNI exports behind `dev.firesteel.ffi.Native`, which documents each of them.
//!
//! Arrays are copied, never pinned: a pinned array holds up the garbage collector, and with many
//! task threads that ends in spurious `OutOfMemoryError`s.
#![allow(unsafe_code)]

/// Exports a static method of `Native` whose body runs under [`guard::run`].
macro_rules! export {
    (fn $name:ident($env:pat_param $(, $arg:ident: $type:ty)* $(,)?) -> $result:ty $body:block) => {
        #[unsafe(export_name = concat!("Java_dev_firesteel_ffi_Native_", stringify!($name)))]
        #[allow(non_snake_case)]
        extern "system" fn $name<'l>(
            mut env: jni::EnvUnowned<'l>,
            _class: jni::objects::JClass<'l>,
            $($arg: $type),*
        ) -> $result {
            crate::bridge::guard::run(&mut env, |$env| $body)
        }
    };
}

mod arrays;
mod batch_file;
mod bulk;
mod codec;
mod guard;
mod host;
mod lookup;
mod policy;
mod scan;
mod self_test;
mod store;

use std::cell::RefCell;

use jni::sys::jint;

use crate::codec::Scratch;

/// Raised with every change to an export's signature or meaning. `Native.ABI_VERSION` must match.
const ABI_VERSION: jint = 7;

export! { fn abiVersion(_) -> jint { Ok(ABI_VERSION) } }

export! { fn selfTest(_) -> () { Ok(self_test::run()?) } }

/// A thread's working memory, freed when the thread ends.
#[derive(Default)]
struct Workspace {
    column: Scratch,
    batch: Vec<u8>,
}

fn with_workspace<T>(work: impl FnOnce(&mut Workspace) -> T) -> T {
    /// One huge record must not leave its buffers with the thread for good.
    const MAX_KEPT_BYTES: usize = 4 << 20;
    // One for each thread, since a task may have hundreds of streams, and nobody closes them all.
    thread_local!(static WORKSPACE: RefCell<Workspace> = RefCell::default());
    let mut workspace = WORKSPACE.take();
    let result = work(&mut workspace);
    if workspace.column.capacity() + workspace.batch.capacity() <= MAX_KEPT_BYTES {
        WORKSPACE.set(workspace);
    }
    result
}
