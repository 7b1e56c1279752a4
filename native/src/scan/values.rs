//! An expression's value for each row of a vector.

use std::borrow::Cow;
use std::sync::Arc;

use multiversion::multiversion;
use serde::Deserialize;

use super::layout::{Class, Kind};
use super::text::Text;
use crate::codec::Entries;
use crate::error::{Error, Result};

pub const NULL: u8 = 1;
/// Spark might fail on this row, or give what we cannot be sure of. The flag spreads to whatever
/// uses the value, so one in a branch that is not taken does no harm.
pub const UNUSUAL: u8 = 2;

pub const MISTYPED: Error = Error::Misuse("a scan's program mixes types");

/// A single value is a constant: it stands for every row.
#[derive(Clone)]
pub struct Values {
    pub data: Data,
    /// Empty if no row is null or unusual. Such a row's data means nothing.
    pub flags: Vec<u8>,
}

#[derive(Clone)]
pub enum Data {
    /// Each is 0 or 1.
    Booleans(Vec<u8>),
    /// Integers, dates, times and the digits of decimals, whenever all fit in 64 bits.
    Exact(Vec<i64>),
    Wide(Vec<i128>),
    Float(Vec<f64>),
    /// Strings, binary values, and nested values in the layout of Spark's rows.
    Text(Text),
}

/// A constant in a program.
#[derive(Deserialize)]
pub enum Literal {
    Null,
    Boolean(bool),
    Exact(i128),
    /// JSON has no number for infinity or NaN.
    Float(String),
    Text(Bytes),
}

#[derive(Deserialize, Clone)]
#[serde(untagged)]
pub enum Bytes {
    Unicode(String),
    Other(Vec<u8>),
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        match self {
            Self::Unicode(text) => text.as_bytes(),
            Self::Other(bytes) => bytes,
        }
    }
}

impl Literal {
    pub fn values(&self, kind: Kind) -> Result<Values> {
        let data = match (self, kind.class()?) {
            (Self::Null, class) => return Ok(Values::all(class, NULL)),
            (&Self::Boolean(flag), Class::Boolean) => Data::Booleans(vec![flag.into()]),
            (&Self::Exact(number), Class::Exact) => Data::narrowest(vec![number]),
            (Self::Float(number), Class::Float) => {
                Data::Float(vec![number.parse().map_err(|_| MISTYPED)?])
            }
            (Self::Text(bytes), Class::Text) => {
                let mut entries = Entries::default();
                entries.push(bytes.as_ref())?;
                Data::Text(Text::flat(entries))
            }
            _ => return Err(MISTYPED),
        };
        Ok(Values::plain(data))
    }
}

impl Values {
    /// Either part may be a constant while the other is not.
    pub fn new(data: Data, flags: Vec<u8>) -> Self {
        match (data.len(), &flags[..]) {
            (_, [] | [0]) => Self::plain(data),
            (rows, &[flag]) => Self { data, flags: vec![flag; rows] },
            (1, _) => Self { data: data.gather(&vec![0; flags.len()]), flags },
            _ => Self { data, flags },
        }
    }

    pub fn plain(data: Data) -> Self {
        Self { data, flags: Vec::new() }
    }

    pub fn exact(values: Vec<i64>, flags: Vec<u8>) -> Self {
        Self::new(Data::Exact(values), flags)
    }

    pub fn booleans(values: Vec<u8>, flags: Vec<u8>) -> Self {
        Self::new(Data::Booleans(values), flags)
    }

    /// A constant that has only this flag.
    pub fn all(class: Class, flag: u8) -> Self {
        let data = match class {
            Class::Boolean => Data::Booleans(vec![0]),
            Class::Exact => Data::Exact(vec![0]),
            Class::Float => Data::Float(vec![0.0]),
            Class::Text => {
                let entries = Arc::new(Entries { offsets: vec![0, 0], data: Vec::new() });
                Data::Text(Text { entries, codes: vec![0] })
            }
        };
        Self { data, flags: vec![flag] }
    }

    pub fn len(&self) -> usize {
        self.data.len()
    }

    pub fn is_unusual(&self) -> bool {
        self.flags.iter().fold(0, |all, flag| all | flag) & UNUSUAL != 0
    }

    #[inline(always)]
    pub fn flag(&self, row: usize) -> u8 {
        if self.flags.is_empty() { 0 } else { at(&self.flags, row) }
    }

    /// The flags, as a constant if there is none.
    pub fn all_flags(&self) -> &[u8] {
        if self.flags.is_empty() { &[0] } else { &self.flags }
    }

    /// The values of some rows. A constant stays one.
    pub fn gather(&self, rows: &[u32]) -> Self {
        if self.len() == 1 { self.clone() } else { self.gather_each(rows) }
    }

    /// With a value of its own for each row.
    pub fn flat(&self, rows: usize) -> Cow<'_, Self> {
        if self.len() == rows {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(self.gather_each(&vec![0; rows]))
        }
    }

    fn gather_each(&self, rows: &[u32]) -> Self {
        let flags = if self.flags.is_empty() { Vec::new() } else { gather(&self.flags, rows) };
        Self { data: self.data.gather(rows), flags }
    }
}

impl Data {
    pub fn len(&self) -> usize {
        match self {
            Self::Booleans(values) => values.len(),
            Self::Exact(values) => values.len(),
            Self::Wide(values) => values.len(),
            Self::Float(values) => values.len(),
            Self::Text(text) => text.codes.len(),
        }
    }

    pub fn gather(&self, rows: &[u32]) -> Self {
        match self {
            Self::Booleans(values) => Self::Booleans(gather(values, rows)),
            Self::Exact(values) => Self::Exact(gather(values, rows)),
            Self::Wide(values) => Self::Wide(gather(values, rows)),
            Self::Float(values) => Self::Float(gather(values, rows)),
            Self::Text(Text { entries, codes }) => {
                Self::Text(Text { entries: entries.clone(), codes: gather(codes, rows) })
            }
        }
    }

    pub fn booleans(&self) -> Result<&[u8]> {
        if let Self::Booleans(values) = self { Ok(values) } else { Err(MISTYPED) }
    }

    /// For a type that fits in 64 bits. Its vector may still be wide, through the data of a null.
    pub fn longs(&self) -> Result<Cow<'_, [i64]>> {
        match self {
            Self::Booleans(values) => Ok(map(values, i64::from).into()),
            Self::Exact(values) => Ok(values.into()),
            Self::Wide(values) => Ok(map(values, |value| value as i64).into()),
            _ => Err(MISTYPED),
        }
    }

    pub fn wide(&self) -> Result<Cow<'_, [i128]>> {
        match self {
            Self::Wide(values) => Ok(values.into()),
            _ => Ok(map(&self.longs()?, i128::from).into()),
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
            Self::Exact(map(&values, |value| value as i64))
        } else {
            Self::Wide(values)
        }
    }
}

/// A row's value, where a single one stands for all.
#[inline(always)]
pub fn at<T: Copy>(values: &[T], row: usize) -> T {
    values[row.min(values.len() - 1)]
}

pub fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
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

/// This and `zip` fill their result in a loop. A closure written in them could not be inlined into
/// `collect`, which is compiled without their processor's features.
#[multiversion(targets("x86_64+avx2"))]
pub fn map<A: Copy, T: Clone + Default, F: Fn(A) -> T>(values: &[A], function: F) -> Vec<T> {
    let mut results = vec![T::default(); values.len()];
    for (result, &value) in results.iter_mut().zip(values) {
        *result = function(value);
    }
    results
}

/// Either side may be a constant.
pub fn zip<A: Copy, B: Copy, T: Clone + Default>(
    left: &[A],
    right: &[B],
    function: impl Fn(A, B) -> T,
) -> Vec<T> {
    match (left, right) {
        (_, &[right]) => map(left, move |left| function(left, right)),
        (&[left], _) => map(right, move |right| function(left, right)),
        _ => zip_each(left, right, function),
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn zip_each<A: Copy, B: Copy, T: Clone + Default, F: Fn(A, B) -> T>(
    left: &[A],
    right: &[B],
    function: F,
) -> Vec<T> {
    let mut results = vec![T::default(); left.len().min(right.len())];
    for ((result, &left), &right) in results.iter_mut().zip(left).zip(right) {
        *result = function(left, right);
    }
    results
}

/// The least and the greatest key. With no value, the least is above the greatest.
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

/// The places of the ones among some zeros and ones.
pub fn places_of_ones(booleans: &[u8]) -> Vec<u32> {
    let count = count_ones(booleans);
    let (mut places, mut next) = (vec![0; count + 1], 0);
    // Eight at a time are passed over if none is set. Otherwise there is no branch to mispredict:
    // a slot is overwritten until a row passes.
    let is_sparse = count * 32 < booleans.len();
    for (eight, first) in booleans.chunks(8).zip((0..).step_by(8)) {
        if !(is_sparse && eight == [0; 8]) {
            for (place, &boolean) in (first..).zip(eight) {
                places[next] = place;
                next += usize::from(boolean);
            }
        }
    }
    places.truncate(count);
    places
}

pub fn count_ones(booleans: &[u8]) -> usize {
    let of_chunk = |chunk: &[u8]| chunk.iter().fold(0u8, |sum, &one| sum.wrapping_add(one));
    booleans.chunks(192).map(|chunk| usize::from(of_chunk(chunk))).sum()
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

/// A wide decimal, from the two columns that store it.
pub fn join_halves(low: i64, high: i64) -> i128 {
    (i128::from(high) << 64).wrapping_add(low.into())
}

/// The length of the shortest two's complement, as Java's `BigInteger` writes it.
pub fn decimal_length(value: i128) -> u32 {
    (128 - (value ^ value >> 127).leading_zeros()) / 8 + 1
}
