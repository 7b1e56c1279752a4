//! Long copies between native memory and the JVM's arrays, made by the JVM's own `Unsafe`.
//!
//! JNI's calls move numbers a word at a time, and only from aligned addresses.

use std::sync::OnceLock;

use bytemuck::{Pod, cast_slice_mut};
use jni::objects::{Global, JMethodID, JObject, JPrimitiveArray, JValue, TypeArray};
use jni::signature::{Primitive, ReturnType};
use jni::strings::JNIStr;
use jni::{Env, jni_sig, jni_str};

use super::guard::Outcome;
use crate::error::Error;

/// A shorter copy does not repay a call into Java.
pub const MIN_BYTES: usize = 8 << 10;
/// The collector must wait for a copy.
const PIECE_BYTES: usize = 1 << 20;

pub trait Element: TypeArray + Pod {
    /// Its place in [`BASE_FIELDS`].
    const BASE: usize;
}

const BASE_FIELDS: [&JNIStr; 5] = [
    jni_str!("ARRAY_BYTE_BASE_OFFSET"),
    jni_str!("ARRAY_INT_BASE_OFFSET"),
    jni_str!("ARRAY_LONG_BASE_OFFSET"),
    jni_str!("ARRAY_FLOAT_BASE_OFFSET"),
    jni_str!("ARRAY_DOUBLE_BASE_OFFSET"),
];

macro_rules! elements {
    ($($type:ty: $base:expr),*) => { $(impl Element for $type { const BASE: usize = $base; })* };
}
elements!(i8: 0, i32: 1, i64: 2, f32: 3, f64: 4);

/// Fills the start of `array` with the values that `bytes` hold.
pub fn write<T: Element>(env: &mut Env, bytes: &[u8], array: &JPrimitiveArray<T>) -> Outcome<()> {
    let copier = Copier::get(env)?;
    let target = copier.start_of(env, array, bytes.len())?;
    // SAFETY: both places have that many bytes, and any bits make a number.
    unsafe { copier.copy(env, (&JObject::null(), bytes.as_ptr() as i64), target, bytes.len()) }
}

/// Fills `values` from the start of `array`.
pub fn read<T: Element>(
    env: &mut Env,
    array: &JPrimitiveArray<T>,
    values: &mut [T],
) -> Outcome<()> {
    let (copier, bytes) = (Copier::get(env)?, cast_slice_mut::<T, u8>(values));
    let source = copier.start_of(env, array, bytes.len())?;
    // SAFETY: as in `write`, and `bytes` is borrowed exclusively.
    unsafe { copier.copy(env, source, (&JObject::null(), bytes.as_mut_ptr() as i64), bytes.len()) }
}

/// An object and an offset in it, or null and an address.
type Place<'a, 'l> = (&'a JObject<'l>, i64);

struct Copier {
    instance: Global<JObject<'static>>,
    copy_memory: JMethodID,
    bases: [i64; 5],
}

impl Copier {
    fn get(env: &mut Env) -> Outcome<&'static Self> {
        static COPIER: OnceLock<Copier> = OnceLock::new();
        if let Some(copier) = COPIER.get() {
            return Ok(copier);
        }
        let class = env.find_class(jni_str!("sun/misc/Unsafe"))?;
        let instance =
            env.get_static_field(&class, jni_str!("theUnsafe"), jni_sig!("Lsun/misc/Unsafe;"))?;
        let instance = env.new_global_ref(instance.l()?)?;
        let signature = jni_sig!("(Ljava/lang/Object;JLjava/lang/Object;JJ)V");
        let copy_memory = env.get_method_id(&class, jni_str!("copyMemory"), signature)?;
        let mut bases = [0; 5];
        for (base, field) in bases.iter_mut().zip(BASE_FIELDS) {
            *base = env.get_static_field(&class, field, jni_sig!("I"))?.i()?.into();
        }
        Ok(COPIER.get_or_init(|| Self { instance, copy_memory, bases }))
    }

    fn start_of<'a, 'l, T: Element>(
        &self,
        env: &Env,
        array: &'a JPrimitiveArray<'l, T>,
        length: usize,
    ) -> Outcome<Place<'a, 'l>> {
        if length > array.len(env)? * size_of::<T>() {
            return Err(Error::Misuse("an array is shorter than its column").into());
        }
        Ok((array.as_ref(), self.bases[T::BASE]))
    }

    /// # Safety
    /// `from` must be readable for `length` bytes, and `to` writable.
    unsafe fn copy(&self, env: &mut Env, from: Place, to: Place, length: usize) -> Outcome<()> {
        for done in (0..length).step_by(PIECE_BYTES) {
            let arguments = [
                JValue::Object(from.0),
                JValue::Long(from.1 + done as i64),
                JValue::Object(to.0),
                JValue::Long(to.1 + done as i64),
                JValue::Long(PIECE_BYTES.min(length - done) as i64),
            ];
            let (arguments, void) = (arguments.map(|value| value.as_jni()), Primitive::Void);
            // SAFETY: the arguments are those of the method's signature.
            unsafe {
                let result = ReturnType::Primitive(void);
                env.call_method_unchecked(&self.instance, self.copy_memory, result, &arguments)?;
            }
        }
        Ok(())
    }
}
