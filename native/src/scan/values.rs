//! An expression's value for each selected row.

use std::borrow::Cow;
use std::sync::Arc;

use multiversion::multiversion;

use crate::codec::Entries;
use crate::error::{Error, Result};

pub const NULL: u8 = 1;
/// Spark might fail on this row, or give what we cannot be sure of. The mark spreads to whatever
/// uses the value, so one in a branch that is not taken does no harm.
pub const UNUSUAL: u8 = 2;

pub const MISTYPED: Error = Error::Misuse("a scan's program mixes types");

pub struct Values {
    pub data: Data,
    /// Empty if no row is null or unusual. Such a row's data means nothing.
    pub flags: Vec<u8>,
}

#[derive(Clone)]
pub enum Data {
    /// Booleans, integers, dates, times and the digits of decimals, whenever all fit in 64 bits.
    Exact(Vec<i64>),
    Wide(Vec<i128>),
    Float(Vec<f64>),
    Text(Text),
}

#[derive(Clone)]
pub struct Text {
    pub entries: Arc<Entries>,
    pub codes: Vec<i32>,
}

impl Values {
    pub fn exact(values: Vec<i64>, flags: Vec<u8>) -> Self {
        Self { data: Data::Exact(values), flags }
    }

    pub fn is_unusual(&self) -> bool {
        self.flags.iter().fold(0, |all, flag| all | flag) & UNUSUAL != 0
    }

    /// One for each row, even if none is set.
    pub fn all_flags(&self) -> Cow<'_, [u8]> {
        if self.flags.is_empty() { vec![0; self.data.len()].into() } else { (&self.flags).into() }
    }
}

impl Data {
    pub fn len(&self) -> usize {
        match self {
            Self::Exact(values) => values.len(),
            Self::Wide(values) => values.len(),
            Self::Float(values) => values.len(),
            Self::Text(text) => text.codes.len(),
        }
    }

    pub fn exact(&self) -> Result<&[i64]> {
        if let Self::Exact(values) = self { Ok(values) } else { Err(MISTYPED) }
    }

    pub fn wide(&self) -> Result<Cow<'_, [i128]>> {
        match self {
            Self::Exact(values) => Ok(values.iter().map(|&value| i128::from(value)).collect()),
            Self::Wide(values) => Ok(values.into()),
            _ => Err(MISTYPED),
        }
    }

    pub fn floats(&self) -> Result<&[f64]> {
        if let Self::Float(values) = self { Ok(values) } else { Err(MISTYPED) }
    }

    pub fn text(&self) -> Result<&Text> {
        if let Self::Text(text) = self { Ok(text) } else { Err(MISTYPED) }
    }

    /// In 64 bits if they all fit.
    pub fn narrowest(values: Vec<i128>) -> Self {
        if values.iter().all(|&value| i64::try_from(value).is_ok()) {
            Self::Exact(values.iter().map(|&value| value as i64).collect())
        } else {
            Self::Wide(values)
        }
    }
}

impl Text {
    #[inline(always)]
    pub fn at(&self, row: usize) -> &[u8] {
        self.entries.strings().entry(self.codes[row] as usize)
    }

    /// Whether to look at each entry once, rather than at each row.
    pub fn is_dense(&self) -> bool {
        self.entries.strings().entries() <= self.codes.len() * 2
    }

    pub fn spread<T: Copy>(&self, of_entries: &[T]) -> Vec<T> {
        self.codes.iter().map(|&code| of_entries[code as usize]).collect()
    }

    /// A function of each row's bytes.
    #[inline(always)]
    pub fn map<T: Copy>(&self, function: impl Fn(&[u8]) -> T) -> Vec<T> {
        let strings = self.entries.strings();
        if self.is_dense() {
            let entries = 0..strings.entries();
            self.spread(&entries.map(|entry| function(strings.entry(entry))).collect::<Vec<_>>())
        } else {
            self.codes.iter().map(|&code| function(strings.entry(code as usize))).collect()
        }
    }
}

/// The flags of a value that needs both.
pub fn either(left: &[u8], right: &[u8]) -> Vec<u8> {
    match (left, right) {
        ([], only) | (only, []) => only.to_vec(),
        _ => zip(left, right, |left, right| left | right),
    }
}

/// Adds what an operation found to its operands' flags. It never ran on a null.
pub fn raise(flags: Vec<u8>, found: Vec<u8>) -> Vec<u8> {
    if found.iter().fold(0, |all, flag| all | flag) == 0 {
        flags
    } else if flags.is_empty() {
        found
    } else {
        zip(&flags, &found, |flag, found| if flag == 0 { found } else { flag })
    }
}

#[multiversion(targets("x86_64+avx2"))]
pub fn map<A: Copy, T, F: Fn(A) -> T>(values: &[A], function: F) -> Vec<T> {
    values.iter().map(|&value| function(value)).collect()
}

#[multiversion(targets("x86_64+avx2"))]
pub fn zip<A: Copy, B: Copy, T, F: Fn(A, B) -> T>(left: &[A], right: &[B], function: F) -> Vec<T> {
    left.iter().zip(right).map(|(&left, &right)| function(left, right)).collect()
}

/// The least and the greatest, which cross if there is none.
#[multiversion(targets("x86_64+avx2"))]
pub fn range<A: Copy, F: Fn(A) -> i64>(values: &[A], key: F) -> (i64, i64) {
    let (mut least, mut most) = (i64::MAX, i64::MIN);
    for &value in values {
        let key = key(value);
        (least, most) = (least.min(key), most.max(key));
    }
    (least, most)
}

/// No value's magnitude is over two to this power.
#[multiversion(targets("x86_64+avx2"))]
pub fn magnitude(values: &[i64]) -> u32 {
    64 - values.iter().fold(0, |all, &value| all | value ^ value >> 63).leading_zeros()
}

/// Sorts as SQL does, which puts every NaN above infinity and takes -0.0 for 0.0.
#[inline(always)]
pub fn ordered(value: f64) -> i64 {
    let bits = normal(value).to_bits() as i64;
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

#[inline(always)]
pub fn normal(value: f64) -> f64 {
    if value.is_nan() { f64::from_bits(0x7ff8 << 48) } else { value + 0.0 }
}
