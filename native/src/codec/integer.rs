//! What the codecs need of an integer of any width.

use bytemuck::Pod;

pub trait Int: Pod + Ord {
    const BITS: u32;
    fn wide(self) -> i64;
    /// Keeps the low bits, so that differences may wrap.
    fn narrow(value: i64) -> Self;
}

macro_rules! int {
    ($($t:ty),*) => {$(
        impl Int for $t {
            const BITS: u32 = <$t>::BITS;
            #[inline(always)]
            fn wide(self) -> i64 { self.into() }
            #[inline(always)]
            fn narrow(value: i64) -> Self { value as Self }
        }
    )*};
}
int!(i8, i32, i64);
