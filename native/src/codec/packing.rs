//! Bit-packing in blocks of 128 values, each with its own reference value and width.
//!
//! A block of its own confines an outlier to 128 values, and follows a drifting range.

use bitpacking::{BitPacker, BitPacker4x};
use multiversion::multiversion;

use super::integer::Int;
use crate::error::{Result, ensure};
use crate::format::{Cursor, put_signed};

pub const BLOCK: usize = BitPacker4x::BLOCK_LEN;

/// The smallest of `values`, and the bits that the largest needs above it.
#[inline(always)]
pub fn frame_of_reference<T: Int>(values: &[T]) -> (i64, u32) {
    let Some(&first) = values.first() else { return (0, 0) };
    let (min, max) = values.iter().fold((first, first), |(lo, hi), &v| (lo.min(v), hi.max(v)));
    (min.wide(), 64 - max.wide().wrapping_sub(min.wide()).leading_zeros())
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
pub fn pack<T: Int>(values: &[T], out: &mut Vec<u8>) {
    let packer = BitPacker4x::new();
    let mut plane = [0u32; BLOCK];
    let mut previous = 0i64;
    for block in values.chunks(BLOCK) {
        let (base, width) = frame_of_reference(block);
        out.push(width as u8);
        put_signed(out, base.wrapping_sub(previous));
        previous = base;
        let plane = &mut plane[..block.len()];
        for (slot, value) in plane.iter_mut().zip(block) {
            *slot = value.wide().wrapping_sub(base) as u32;
        }
        pack_plane(packer, plane, width.min(32), out);
        if width > 32 {
            for (slot, value) in plane.iter_mut().zip(block) {
                *slot = (value.wide().wrapping_sub(base) >> 32) as u32;
            }
            pack_plane(packer, plane, width - 32, out);
        }
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
pub fn unpack<T: Int>(input: &mut Cursor, out: &mut [T]) -> Result<()> {
    let packer = BitPacker4x::new();
    let mut plane = [0u32; BLOCK];
    let mut base = 0i64;
    for block in out.chunks_mut(BLOCK) {
        let width = u32::from(input.byte()?);
        ensure(width <= T::BITS, "a bit width is out of range")?;
        base = base.wrapping_add(input.signed()?);
        let plane = &mut plane[..block.len()];
        unpack_plane(packer, input, width.min(32), plane)?;
        for (value, &low) in block.iter_mut().zip(&*plane) {
            *value = T::narrow(base.wrapping_add(i64::from(low)));
        }
        if width > 32 {
            unpack_plane(packer, input, width - 32, plane)?;
            for (value, &high) in block.iter_mut().zip(&*plane) {
                *value = T::narrow(value.wide().wrapping_add(i64::from(high) << 32));
            }
        }
    }
    Ok(())
}

fn plane_bytes(count: usize, width: u32) -> usize {
    (count * width as usize).div_ceil(8)
}

/// A full block takes the SIMD layout; a last, short one is packed in order, without padding.
#[inline]
fn pack_plane(packer: BitPacker4x, plane: &[u32], width: u32, out: &mut Vec<u8>) {
    if plane.len() == BLOCK {
        let start = out.len();
        out.resize(start + plane_bytes(BLOCK, width), 0);
        packer.compress(plane, &mut out[start..], width as u8);
        return;
    }
    let (mut pending, mut bits) = (0u64, 0);
    for &value in plane {
        pending |= u64::from(value) << bits;
        bits += width;
        if bits >= 32 {
            out.extend_from_slice(&(pending as u32).to_le_bytes());
            (pending, bits) = (pending >> 32, bits - 32);
        }
    }
    out.extend_from_slice(&pending.to_le_bytes()[..bits.div_ceil(8) as usize]);
}

#[inline]
fn unpack_plane(
    packer: BitPacker4x,
    input: &mut Cursor,
    width: u32,
    plane: &mut [u32],
) -> Result<()> {
    let packed = input.take(plane_bytes(plane.len(), width))?;
    if plane.len() == BLOCK {
        packer.decompress(packed, plane, width as u8);
        return Ok(());
    }
    let mut padded = [0u8; BLOCK * 4 + 8];
    padded[..packed.len()].copy_from_slice(packed);
    for (index, value) in plane.iter_mut().enumerate() {
        let bit = index * width as usize;
        let word = super::load_word(&padded, bit / 8) >> (bit % 8);
        *value = (word & ((1 << width) - 1)) as u32;
    }
    Ok(())
}
