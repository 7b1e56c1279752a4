//! Compresses the joined bytes of a string column.

use super::fsst::{self, SymbolTable};
use super::{hex, prepare};
use crate::error::{Error, Result, ensure};
use crate::format::{Cursor, put_count};

const RAW: u8 = 0;
const LZ4: u8 = 1;
const FSST: u8 = 2;
const HEX: u8 = 3;

const MIN_COMPRESSED_BYTES: usize = 64;
/// Training symbols takes as long as LZ4 needs for half a megabyte, so short streams skip it.
const MIN_TRAINING_BYTES: usize = 48 << 10;
/// Smaller pieces are trained on too, once this many have shown that the stream is long.
const PIECES_BEFORE_TRAINING: u8 = 12;
const MIN_PIECE_BYTES: usize = 8 << 10;
const SAMPLE_BYTES: usize = 32 << 10;
/// How many batches reuse a choice before it is made again.
const BATCHES_PER_CHOICE: u8 = 255;

pub fn encode_raw(data: &[u8], out: &mut Vec<u8>) {
    out.push(RAW);
    out.extend_from_slice(data);
}

/// `memo` is [`super::Memo::text`].
pub fn encode(data: &[u8], memo: &mut Vec<u8>, out: &mut Vec<u8>) {
    if data.len() < MIN_COMPRESSED_BYTES {
        return encode_raw(data, out);
    }
    if let Some(ten) = hex::case_of(data) {
        out.extend_from_slice(&[HEX, ten]);
        return hex::encode(data, out);
    }
    match memo.as_mut_slice() {
        [] | [_] if data.len() >= MIN_TRAINING_BYTES => *memo = choose(data),
        _ if data.len() < MIN_PIECE_BYTES => {}
        [] => memo.push(1),
        [pieces @ ..PIECES_BEFORE_TRAINING] => *pieces += 1,
        [_] => *memo = choose(data),
        _ => {}
    }
    let start = out.len();
    match memo.as_slice() {
        [RAW, _, ..] if looks_random(data) => encode_raw(data, out),
        [FSST, _, _, table @ ..] if data.len() > table.len() * 4 => encode_fsst(data, table, out),
        _ => encode_lz4(data, out),
    }
    let reached = ((out.len() - start) * 255 / data.len()).min(255) as u8;
    if reached > 240 && out[start] != RAW {
        out.truncate(start);
        encode_raw(data, out);
    }
    if let [_, uses, best, ..] = memo.as_mut_slice() {
        *uses = uses.saturating_sub(1);
        *best = reached.min(*best);
        // A size well over the best so far means that the data has changed.
        if *uses == 0 || reached - *best > *best / 4 + 4 {
            memo.clear();
        }
    }
}

/// Tries the schemes on a sample. FSST wins ties, since it is the faster in both directions.
fn choose(data: &[u8]) -> Vec<u8> {
    let memo = |scheme| vec![scheme, BATCHES_PER_CHOICE, u8::MAX];
    if looks_random(data) {
        return memo(RAW);
    }
    let sample_bytes = data.len().min(SAMPLE_BYTES);
    let sample = &data[(data.len() - sample_bytes) / 2..][..sample_bytes];
    let mut lz4 = Vec::new();
    encode_lz4(sample, &mut lz4);
    let table = SymbolTable::train(data);
    let mut codes = Vec::new();
    table.compress(sample, &mut codes);
    if lz4.len() * 5 < codes.len() * 4 {
        return memo(LZ4);
    }
    let mut memo = memo(FSST);
    table.write(&mut memo);
    memo
}

/// Whether a sample has evenly spread bytes and nothing for LZ4 to match.
fn looks_random(data: &[u8]) -> bool {
    let sample = &data[data.len().saturating_sub(4096)..];
    let mut counts = [0usize; 256];
    for &byte in sample {
        counts[usize::from(byte)] += 1;
    }
    counts.iter().all(|&count| count * 64 <= sample.len())
        && lz4_flex::block::compress(sample).len() >= sample.len()
}

fn encode_fsst(data: &[u8], table: &[u8], out: &mut Vec<u8>) {
    let Ok(symbols) = SymbolTable::read(&mut Cursor::new(table)) else {
        return encode_lz4(data, out);
    };
    let mut codes = Vec::new();
    symbols.compress(data, &mut codes);
    out.push(FSST);
    out.extend_from_slice(table);
    put_count(out, codes.len());
    out.extend_from_slice(&codes);
}

fn encode_lz4(data: &[u8], out: &mut Vec<u8>) {
    let compressed = lz4_flex::block::compress(data);
    out.push(LZ4);
    put_count(out, compressed.len());
    out.extend_from_slice(&compressed);
}

/// Decodes `length` bytes, into `scratch` unless they are stored as they are.
pub fn decode<'a>(
    input: &mut Cursor<'a>,
    length: usize,
    scratch: &'a mut Vec<u8>,
) -> Result<&'a [u8]> {
    let scheme = input.byte()?;
    if scheme == RAW {
        return input.take(length);
    }
    // No scheme expands further than LZ4's 255 times.
    ensure(length / 256 <= input.rest().len(), "text is longer than its bytes allow")?;
    let out = prepare(scratch, length + fsst::SLACK)?;
    match scheme {
        LZ4 => {
            let written = lz4_flex::block::decompress_into(input.sized()?, &mut out[..length]);
            ensure(written.is_ok_and(|written| written == length), "LZ4 text does not decode")?;
        }
        FSST => SymbolTable::read(input)?.decompress(input.sized()?, out)?,
        HEX => {
            let ten = input.byte()?;
            hex::decode(
                input.take(length.div_ceil(2))?,
                ten,
                &mut out[..length.next_multiple_of(2)],
            );
        }
        _ => return Err(Error::Corrupt("unknown text scheme")),
    }
    Ok(&out[..length])
}
