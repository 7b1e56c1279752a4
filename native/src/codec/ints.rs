//! Integer sequences. A sample picks the scheme, and most schemes leave further integer
//! sequences that are encoded in turn. The other codecs reduce their data to this one.

use bytemuck::{cast_slice, cast_slice_mut};
use multiversion::multiversion;

use super::dictionary::{self, Dictionary};
use super::integer::Int;
use super::memo::Pause;
use super::packing::{self, BLOCK, frame_of_reference};
use crate::error::{Error, Result, ensure};
use crate::format::{Cursor, put_count, put_signed};

const RAW: u8 = 0;
const CONSTANT: u8 = 1;
const PACKED: u8 = 2;
const DELTA: u8 = 3;
const RUNS: u8 = 4;
const DICTIONARY: u8 = 5;
const SCALED: u8 = 6;

/// How many schemes may be stacked on one another.
const MAX_NESTING: u32 = 3;
/// Below this many values, a second scheme costs more bytes than it saves.
const MIN_NESTED_VALUES: usize = 16;
/// Packing must save this share of the bits to be worth unpacking on every read.
const MIN_SAVING: f32 = 0.15;
/// Values this narrow gain too little from a dictionary to pay for the hashing.
const MIN_DICTIONARY_BITS: f32 = 11.0;

/// Returns whether the values were worth encoding.
pub fn encode<T: Int>(values: &[T], dictionary: &mut Pause, out: &mut Vec<u8>) -> bool {
    let start = out.len();
    encode_nested(values, MAX_NESTING, dictionary, out);
    out[start] != RAW
}

/// For codes, lengths and the like, which a dictionary would not shrink.
pub fn encode_small<T: Int>(values: &[T], out: &mut Vec<u8>) {
    encode_part(values, MAX_NESTING, out);
}

fn encode_part<T: Int>(values: &[T], nesting: u32, out: &mut Vec<u8>) {
    encode_nested(values, nesting, &mut { Pause::LONGEST }, out);
}

pub fn encode_raw<T: Int>(values: &[T], out: &mut Vec<u8>) {
    out.push(RAW);
    out.extend_from_slice(cast_slice(values));
}

/// The values of a sequence that `encode_raw` wrote.
pub fn raw(sequence: &[u8]) -> Option<&[u8]> {
    sequence.strip_prefix(&[RAW])
}

/// Fills `out`, whose length is that of the encoded sequence.
pub fn decode<T: Int>(input: &mut Cursor, out: &mut [T]) -> Result<()> {
    decode_nested(input, MAX_NESTING, out)
}

pub fn decode_vec<T: Int>(input: &mut Cursor, count: usize) -> Result<Vec<T>> {
    decode_part(input, MAX_NESTING + 1, count)
}

/// Bits a value under each cheap scheme, estimated from a few blocks.
struct Estimate {
    packed: f32,
    delta: f32,
    runs: f32,
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn estimate<T: Int>(values: &[T]) -> Estimate {
    let windows = values.len().div_ceil(1024).min(4);
    let (mut packed, mut delta, mut changes, mut sampled) = (0, 0, 0, 0);
    let mut steps = [T::zeroed(); BLOCK];
    for stretch in values.chunks(values.len().div_ceil(windows)) {
        let window = &stretch[stretch.len().saturating_sub(BLOCK)..];
        let steps = &mut steps[..window.len() - 1];
        for ((step, next), value) in steps.iter_mut().zip(&window[1..]).zip(window) {
            *step = T::narrow(next.wide().wrapping_sub(value.wide()));
        }
        packed += frame_of_reference(window).1;
        delta += frame_of_reference(steps).1;
        changes += steps.iter().filter(|step| step.wide() != 0).count() + 1;
        sampled += window.len();
    }
    let (packed, delta) = (packed as f32 / windows as f32, delta as f32 / windows as f32);
    // A run costs its value and its length, and runs are the slowest scheme to decode.
    let runs = (packed.min(delta) + 8.0) * changes as f32 / sampled as f32;
    Estimate { packed, delta, runs }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn encode_nested<T: Int>(values: &[T], nesting: u32, dictionary: &mut Pause, out: &mut Vec<u8>) {
    let Some(&first) = values.first() else { return out.push(RAW) };
    if values.chunks(BLOCK).all(|block| block.iter().fold(true, |same, &v| same & (v == first))) {
        out.push(CONSTANT);
        return put_signed(out, first.wide());
    }
    let bits = estimate(values);
    if let Some(nesting) = nesting.checked_sub(1).filter(|_| values.len() >= MIN_NESTED_VALUES) {
        let best = bits.packed.min(bits.delta);
        if bits.runs < best * 0.7 {
            return encode_runs(values, nesting, dictionary, out);
        }
        if let Some((factor, quotients)) = common_factor(values) {
            out.push(SCALED);
            put_signed(out, factor);
            return encode_nested(&quotients, nesting, dictionary, out);
        }
        // Offset from the first value, so that a large start does not widen the first block.
        if bits.delta + 1.5 <= bits.packed {
            out.push(DELTA);
            put_signed(out, first.wide());
            let steps = values[1..].iter().zip(values);
            let steps: Vec<T> =
                steps.map(|(b, a)| T::narrow(b.wide().wrapping_sub(a.wide()))).collect();
            return encode_nested(&steps, nesting, dictionary, out);
        }
        let trial = || encode_dictionary(values, best, nesting, out);
        if best >= MIN_DICTIONARY_BITS && dictionary.attempt(values.len(), trial).is_some() {
            return;
        }
    }
    if bits.packed > T::BITS as f32 * (1.0 - MIN_SAVING) {
        return encode_raw(values, out);
    }
    out.push(PACKED);
    packing::pack(values, out);
}

fn encode_runs<T: Int>(values: &[T], nesting: u32, dictionary: &mut Pause, out: &mut Vec<u8>) {
    // Branch-free: a slot is overwritten until its run ends.
    let mut ends = vec![0i32; values.len()];
    let mut last = 0;
    for (index, pair) in values.windows(2).enumerate() {
        ends[last] = index as i32 + 1;
        last += usize::from(pair[0] != pair[1]);
    }
    ends[last] = values.len() as i32;
    ends.truncate(last + 1);
    let heads: Vec<T> = ends.iter().map(|&end| values[end as usize - 1]).collect();
    for run in (1..ends.len()).rev() {
        ends[run] -= ends[run - 1];
    }
    out.push(RUNS);
    put_count(out, heads.len());
    encode_nested(&heads, nesting, dictionary, out);
    encode_part(&ends, nesting, out);
}

fn encode_dictionary<T: Int>(
    values: &[T],
    bits: f32,
    nesting: u32,
    out: &mut Vec<u8>,
) -> Option<()> {
    let key = |index: usize| [values[index].wide() as u64];
    let limit = values.len() / 4;
    let Dictionary { firsts, codes } = dictionary::build(values.len(), limit, key, |_, _| true)?;
    let entries = firsts.len() as f32;
    if entries.log2().ceil() + bits * entries / values.len() as f32 > bits * 0.75 {
        return None;
    }
    out.push(DICTIONARY);
    put_count(out, firsts.len());
    let entries: Vec<T> = firsts.iter().map(|&index| values[index as usize]).collect();
    encode_part(&entries, nesting, out);
    encode_part(&codes, nesting, out);
    Some(())
}

/// Finds a factor shared by all values: whole seconds in microseconds, or floats widened to doubles.
#[inline(always)]
fn common_factor<T: Int>(values: &[T]) -> Option<(i64, Vec<T>)> {
    const MIN_FACTOR: u64 = 4;
    let mut factor = 0u64;
    for value in values.iter().step_by(values.len().div_ceil(32)) {
        let mut rest = value.wide().unsigned_abs();
        while rest != 0 {
            (factor, rest) = (rest, factor % rest);
        }
        if (1..MIN_FACTOR).contains(&factor) {
            return None;
        }
    }
    let factor = i64::try_from(factor).ok().filter(|&factor| factor != 0)?;
    // Exact division is a shift and a product with the odd part's inverse modulo 2^64.
    // Any value that the odd part does not divide gives a quotient out of range.
    let shift = factor.trailing_zeros();
    let odd = factor >> shift;
    let inverse = (0..5).fold(odd, |x, _| x.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(x))));
    let (least, most) = (i64::MIN / factor, i64::MAX / factor);
    let mut quotients = vec![T::zeroed(); values.len()];
    let (mut remainders, mut strays) = (0, 0);
    for (slot, value) in quotients.iter_mut().zip(values) {
        let quotient = (value.wide() >> shift).wrapping_mul(inverse);
        remainders |= value.wide();
        strays += usize::from((quotient < least) | (quotient > most));
        *slot = T::narrow(quotient);
    }
    (strays == 0 && remainders.trailing_zeros() >= shift).then_some((factor, quotients))
}

fn decode_part<T: Int>(input: &mut Cursor, nesting: u32, count: usize) -> Result<Vec<T>> {
    let mut part = Vec::new();
    decode_nested(input, inner(nesting)?, super::prepare(&mut part, count)?)?;
    Ok(part)
}

fn inner(nesting: u32) -> Result<u32> {
    nesting.checked_sub(1).ok_or(Error::Corrupt("integer schemes nest too deeply"))
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn decode_nested<T: Int>(input: &mut Cursor, nesting: u32, out: &mut [T]) -> Result<()> {
    match input.byte()? {
        RAW => {
            let bytes: &mut [u8] = cast_slice_mut(out);
            bytes.copy_from_slice(input.take(bytes.len())?);
        }
        CONSTANT => out.fill(T::narrow(input.signed()?)),
        PACKED => packing::unpack(input, out)?,
        DELTA => {
            let (first, rest) =
                out.split_first_mut().ok_or(Error::Corrupt("deltas have no start"))?;
            let mut sum = input.signed()?;
            *first = T::narrow(sum);
            decode_nested(input, inner(nesting)?, rest)?;
            for value in rest {
                sum = sum.wrapping_add(value.wide());
                *value = T::narrow(sum);
            }
        }
        RUNS => {
            let runs = input.count(out.len())?;
            let heads = decode_part(input, nesting, runs)?;
            expand_runs(&heads, &decode_part(input, nesting, runs)?, out)?;
        }
        DICTIONARY => {
            let size = input.count(out.len())?;
            let entries: Vec<T> = decode_part(input, nesting, size)?;
            let codes: Vec<i32> = decode_part(input, nesting, out.len())?;
            for (value, &code) in out.iter_mut().zip(&codes) {
                *value =
                    *entries.get(code as usize).ok_or(Error::Corrupt("a code has no entry"))?;
            }
        }
        SCALED => {
            let factor = input.signed()?;
            decode_nested(input, inner(nesting)?, out)?;
            for value in out {
                *value = T::narrow(value.wide().wrapping_mul(factor));
            }
        }
        _ => return Err(Error::Corrupt("unknown integer scheme")),
    }
    Ok(())
}

#[inline(always)]
fn expand_runs<T: Int>(heads: &[T], lengths: &[i32], mut out: &mut [T]) -> Result<()> {
    const SHORT: usize = 8;
    for (&head, &length) in heads.iter().zip(lengths) {
        let length = length as usize;
        ensure(length <= out.len(), "runs overflow their column")?;
        // A fixed-size store spares short runs a mispredicted loop; later runs overwrite the excess.
        match out.first_chunk_mut::<SHORT>() {
            Some(chunk) if length <= SHORT => *chunk = [head; SHORT],
            _ => out[..length].fill(head),
        }
        out = &mut out[length..];
    }
    ensure(out.is_empty(), "runs do not fill their column")
}
