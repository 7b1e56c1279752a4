//! Sequences of byte strings: lengths and text, behind a dictionary where values repeat.

use multiversion::multiversion;

use super::dictionary::{self, Dictionary};
use super::{Compression, MAX_ARRAY, Memo, Strings, ints, load_word, prepare, text};
use crate::error::{Error, Result, ensure};
use crate::format::{Cursor, put_count};

const PLAIN: u8 = 0;
const DICTIONARY: u8 = 1;

pub fn encode(
    strings: Strings,
    compression: Compression,
    memo: &mut Memo,
    out: &mut Vec<u8>,
) -> Result<()> {
    let (count, entries) = (strings.len(), strings.entries());
    let most = count * 5 / 8;
    let found = match strings.codes {
        _ if compression == Compression::None => None,
        None => memo.dictionary.attempt(count, || find_dictionary(strings, most)),
        // A caller that joins the dictionaries of several sources repeats their entries.
        Some(given) => find_dictionary(strings, entries).map(|Dictionary { firsts, codes }| {
            Dictionary { firsts, codes: given.iter().map(|&code| codes[code as usize]).collect() }
        }),
    };
    let (mut offsets, mut data) = (Vec::new(), Vec::new());
    let strings = match (&found, strings.codes) {
        (Some(Dictionary { firsts, codes }), _) if firsts.len() <= most => {
            let firsts = firsts.iter().map(|&first| first as usize);
            Strings { codes: Some(codes), ..strings.pick(firsts, &mut offsets, &mut data)? }
        }
        (_, Some(codes)) if entries > most => {
            strings.pick(codes.iter().map(|&code| code as usize), &mut offsets, &mut data)?
        }
        _ => strings,
    };
    write(strings, compression, memo, out);
    Ok(())
}

fn write(strings: Strings, compression: Compression, memo: &mut Memo, out: &mut Vec<u8>) {
    let Strings { offsets, data, codes } = strings;
    let put_ints =
        if compression == Compression::None { ints::encode_raw } else { ints::encode_small };
    out.push(if codes.is_some() { DICTIONARY } else { PLAIN });
    if let Some(codes) = codes {
        put_count(out, strings.entries());
        put_ints(codes, out);
    }
    let lengths: Vec<i32> = offsets.windows(2).map(|pair| pair[1] - pair[0]).collect();
    put_ints(&lengths, out);
    match compression {
        Compression::Auto => text::encode(data, &mut memo.text, out),
        Compression::None | Compression::Zstd => text::encode_raw(data, out),
    }
}

/// Numbers the entries. The longest decides the width of all keys, so that no branch follows a length.
#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt"))]
fn find_dictionary(strings: Strings, limit: usize) -> Option<Dictionary> {
    let count = strings.entries();
    // Hashing long values costs as much as compressing them, and they seldom repeat whole.
    if strings.len() < 8 || count == 0 || strings.data.len() / count > 1024 {
        return None;
    }
    let exact = |_, _| true;
    match strings.longest() {
        ..8 => dictionary::build(count, limit, |at| strings.key::<1>(at), exact),
        8..16 => dictionary::build(count, limit, |at| strings.key::<2>(at), exact),
        16..32 => dictionary::build(count, limit, |at| strings.key::<4>(at), exact),
        _ => {
            let same = |first, at| strings.entry(first) == strings.entry(at);
            dictionary::build(count, limit, |at| [fingerprint(strings, at)], same)
        }
    }
}

/// A hash of at most 64 bytes, spread over the entry.
#[inline(always)]
fn fingerprint(strings: Strings, at: usize) -> u64 {
    let text = strings.entry(at);
    let Some(last) = text.len().checked_sub(16) else {
        return dictionary::hash(strings.key::<2>(at));
    };
    let mut words = [0; 8];
    for (index, word) in words.iter_mut().enumerate() {
        *word = load_word(text, last * (index / 2) / 3 + index % 2 * 8);
    }
    dictionary::hash(words) ^ last as u64
}

pub fn decode<'a>(
    input: &mut Cursor<'a>,
    count: usize,
    limit: usize,
    offsets: &'a mut Vec<i32>,
    codes: &'a mut Vec<i32>,
    text: &'a mut Vec<u8>,
) -> Result<Strings<'a>> {
    let (entries, codes) = match input.byte()? {
        PLAIN => (count, None),
        DICTIONARY => {
            let entries = input.count(limit)?;
            let codes = prepare(codes, count)?;
            ints::decode(input, codes)?;
            let largest = codes.iter().map(|&code| code as u32).max();
            ensure(largest.is_none_or(|code| (code as usize) < entries), "a code has no entry")?;
            (entries, Some(&*codes))
        }
        _ => return Err(Error::Corrupt("unknown string scheme")),
    };
    let offsets = prepare(offsets, entries + 1)?;
    offsets[0] = 0;
    ints::decode(input, &mut offsets[1..])?;
    let mut total = 0usize;
    for offset in offsets.iter_mut() {
        total += *offset as u32 as usize;
        *offset = total as i32;
    }
    ensure(total <= limit.min(MAX_ARRAY), "string lengths are out of range")?;
    let data = text::decode(input, total, text)?;
    Ok(Strings { offsets, data, codes })
}
