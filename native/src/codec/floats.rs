//! Floating-point sequences. Values that came from decimals are stored as their digits.
//!
//! The encoder runs the decoder's arithmetic on every value and compares bits. A value that does
//! not come back exactly (a NaN, -0.0, a longer fraction) is stored whole beside the digits.

use bytemuck::{Pod, cast, cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::integer::Int;
use super::ints;
use super::memo::Pause;
use crate::error::{Error, Result};
use crate::format::{Cursor, put_count};

pub trait Float: Pod {
    type Bits: Int;
    /// Digits beyond this size would not be much smaller than the bits.
    const MAX_DIGITS: f64;
    fn wide(self) -> f64;
    fn narrow(value: f64) -> Self;
}

impl Float for f32 {
    type Bits = i32;
    const MAX_DIGITS: f64 = (1 << 22) as f64;
    fn wide(self) -> f64 {
        self.into()
    }
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    type Bits = i64;
    const MAX_DIGITS: f64 = (1u64 << 46) as f64;
    fn wide(self) -> f64 {
        self
    }
    fn narrow(value: f64) -> Self {
        value
    }
}

const BITS: u8 = 0;
/// `digits / 10^e`: what parsing a decimal gives.
const DIVIDED: u8 = 1;
/// `digits * 10^-e`: what `cents * 0.01` gives.
const MULTIPLIED: u8 = 2;

/// Doubles that are all floats, as an embedding in one of Spark's vectors is.
const WIDENED: u8 = 3;

const POWERS: [f64; 13] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12];
/// Adding 1.5 * 2^52 rounds to an integer and leaves it in the low bits, with no conversion.
const ROUNDER: f64 = 6_755_399_441_055_744.0;
const SAMPLES: usize = 24;

#[derive(Clone, Copy)]
struct Scale {
    scheme: u8,
    exponent: usize,
}

impl Scale {
    #[inline(always)]
    fn digits<F: Float>(self, value: F) -> i64 {
        let rounded = value.wide() * POWERS[self.exponent] + ROUNDER;
        rounded.to_bits().wrapping_sub(ROUNDER.to_bits()) as i64
    }

    #[inline(always)]
    fn value<F: Float>(self, digits: i64) -> F {
        let whole = f64::from_bits(ROUNDER.to_bits().wrapping_add(digits as u64)) - ROUNDER;
        let power = POWERS[self.exponent];
        F::narrow(if self.scheme == DIVIDED { whole / power } else { whole * (1.0 / power) })
    }

    /// The size test also keeps NaNs out, whose payloads vary between processors.
    #[inline(always)]
    fn fits<F: Float>(self, value: F) -> bool {
        let back: F = self.value(self.digits(value));
        (value.wide().abs() * POWERS[self.exponent] < F::MAX_DIGITS)
            & (cast::<F, F::Bits>(back) == cast(value))
    }

    /// The smallest scale that fits nearly all of a sample.
    fn find<F: Float>(values: &[F]) -> Option<Self> {
        let sample = values.iter().step_by(values.len().div_ceil(SAMPLES).max(1));
        let allowed = sample.len() / 8;
        let mut best: Option<(usize, Self)> = None;
        for exponent in 0..POWERS.len() {
            for scheme in [MULTIPLIED, DIVIDED] {
                let scale = Self { scheme, exponent };
                let bound = best.map_or(allowed + 1, |(misses, _)| misses);
                let misses = sample.clone().filter(|&&v| !scale.fits(v)).take(bound).count();
                if misses < bound {
                    best = Some((misses, scale));
                }
            }
        }
        best.map(|(_, scale)| scale)
    }
}

/// Returns whether the values were worth encoding.
pub fn encode<F: Float>(values: &[F], dictionary: &mut Pause, out: &mut Vec<u8>) -> bool {
    let Some(mut scale) = Scale::find(values) else { return encode_bits(values, dictionary, out) };
    let mut misses = count_misses(values, scale);
    // A sample can pass under multiplication by chance, where the data was divided.
    if misses > 0 && scale.scheme == MULTIPLIED {
        let divided = Scale { scheme: DIVIDED, ..scale };
        let divided_misses = count_misses(values, divided);
        if divided_misses < misses {
            (scale, misses) = (divided, divided_misses);
        }
    }
    if misses > values.len() / 4 {
        return encode_bits(values, dictionary, out);
    }
    let mut digits = to_digits(values, scale);
    let (mut positions, mut outliers) = (Vec::<i32>::new(), Vec::<F::Bits>::new());
    if misses > 0 {
        // An outlier's slot repeats a neighbour, so that it does not widen its block.
        let mut filler = values.iter().find(|&&v| scale.fits(v)).map_or(0, |&v| scale.digits(v));
        for (index, (&value, digits)) in values.iter().zip(&mut digits).enumerate() {
            if !scale.fits(value) {
                positions.push(index as i32);
                outliers.push(cast(value));
                *digits = filler;
            }
            filler = *digits;
        }
    }
    out.extend_from_slice(&[scale.scheme, scale.exponent as u8]);
    ints::encode(&digits, dictionary, out);
    put_count(out, positions.len());
    ints::encode_small(&positions, out);
    ints::encode(&outliers, &mut Pause::default(), out);
    true
}

pub fn encode_raw<F: Float>(values: &[F], out: &mut Vec<u8>) {
    out.push(BITS);
    ints::encode_raw::<F::Bits>(cast_slice(values), out);
}

/// The values of a sequence that `encode_raw` wrote.
pub fn raw(sequence: &[u8]) -> Option<&[u8]> {
    ints::raw(sequence.strip_prefix(&[BITS])?)
}

fn encode_bits<F: Float>(values: &[F], dictionary: &mut Pause, out: &mut Vec<u8>) -> bool {
    if let Some(floats) = narrowed(values) {
        out.push(WIDENED);
        encode(&floats, dictionary, out);
        return true;
    }
    out.push(BITS);
    ints::encode::<F::Bits>(cast_slice(values), dictionary, out)
}

/// A NaN is equal to nothing, which keeps its payload from depending on the processor.
#[multiversion(targets("x86_64+avx2"))]
fn narrowed<F: Float>(values: &[F]) -> Option<Vec<f32>> {
    let is_float = |value: &F| f64::from(value.wide() as f32) == value.wide();
    let are_floats = |block: &[F]| block.iter().fold(true, |all, value| all & is_float(value));
    let fits = size_of::<F>() == 8 && values.len() > 1 && values.chunks(128).all(are_floats);
    fits.then(|| values.iter().map(|value| value.wide() as f32).collect())
}

#[multiversion(targets("x86_64+avx2"))]
fn count_misses<F: Float>(values: &[F], scale: Scale) -> usize {
    values.iter().map(|&value| usize::from(!scale.fits(value))).sum()
}

#[multiversion(targets("x86_64+avx2"))]
fn to_digits<F: Float>(values: &[F], scale: Scale) -> Vec<i64> {
    let mut digits = vec![0; values.len()];
    for (digits, &value) in digits.iter_mut().zip(values) {
        *digits = scale.digits(value);
    }
    digits
}

#[multiversion(targets("x86_64+avx2"))]
pub fn decode<F: Float>(input: &mut Cursor, out: &mut [F]) -> Result<()> {
    let scheme = input.byte()?;
    match scheme {
        BITS => return ints::decode::<F::Bits>(input, cast_slice_mut(out)),
        WIDENED if size_of::<F>() == 8 => {
            let mut floats = Vec::new();
            decode::<f32>(input, super::prepare(&mut floats, out.len())?)?;
            for (value, &float) in out.iter_mut().zip(&floats) {
                *value = F::narrow(float.into());
            }
            return Ok(());
        }
        DIVIDED | MULTIPLIED => {}
        _ => return Err(Error::Corrupt("unknown floating-point scheme")),
    }
    let scale = Scale { scheme, exponent: input.count(POWERS.len() - 1)? };
    let digits: Vec<i64> = ints::decode_vec(input, out.len())?;
    for (value, &digits) in out.iter_mut().zip(&digits) {
        *value = scale.value(digits);
    }
    let misses = input.count(out.len())?;
    let positions: Vec<i32> = ints::decode_vec(input, misses)?;
    let outliers: Vec<F::Bits> = ints::decode_vec(input, misses)?;
    for (&position, &bits) in positions.iter().zip(&outliers) {
        let slot = out.get_mut(position as usize);
        *slot.ok_or(Error::Corrupt("an outlier lies outside its column"))? = cast(bits);
    }
    Ok(())
}
