//! Functions of text. Where the answer would depend on the JVM's tables or its repair of bad bytes, a row is unusual.

use std::sync::Arc;

use super::node::Transform;
use super::values::{Data, NULL, Text, UNUSUAL, Values, map, raise};
use crate::codec::Entries;
use crate::error::Result;

pub fn transform(values: &Values, transform: Transform) -> Result<Values> {
    let given = values.data.text()?;
    let (source, codes) = if given.is_dense() {
        (given.entries.clone(), given.codes.clone())
    } else {
        (Arc::new(given.entries.pick(&given.codes)?), (0..given.codes.len() as i32).collect())
    };
    let strings = source.strings();
    let cased = |data| Entries { offsets: source.offsets.clone(), data };
    let entries = match transform {
        Transform::Upper => cased(source.data.to_ascii_uppercase()),
        Transform::Lower => cased(source.data.to_ascii_lowercase()),
        Transform::Substring(skip, take) => {
            let mut parts = Entries::default();
            for text in (0..strings.entries()).map(|entry| strings.entry(entry)) {
                let rest = &text[length_of_first(text, skip)..];
                parts.push(&rest[..length_of_first(rest, take)])?;
            }
            parts
        }
    };
    let is_sure = |text: &[u8]| match transform {
        Transform::Substring(..) => str::from_utf8(text).is_ok(),
        _ => text.is_ascii(),
    };
    let doubts = if source.data.is_ascii() {
        Vec::new()
    } else {
        given.map(|text| u8::from(!is_sure(text)) * UNUSUAL)
    };
    let data = Data::Text(Text { entries: Arc::new(entries), codes });
    Ok(Values { data, flags: raise(values.flags.clone(), doubts) })
}

/// In bytes.
fn length_of_first(text: &[u8], characters: usize) -> usize {
    if characters >= text.len() {
        return text.len();
    }
    let mut starts = text.iter().enumerate().filter(|(_, byte)| *byte & 0xc0 != 0x80);
    starts.nth(characters).map_or(text.len(), |(at, _)| at)
}

pub fn length(values: &Values) -> Result<Values> {
    let text = values.data.text()?;
    if text.entries.data.is_ascii() {
        return Ok(Values::exact(text.map(|text| text.len() as i64), values.flags.clone()));
    }
    let lengths =
        text.map(|text| str::from_utf8(text).map_or(-1, |text| text.chars().count() as i64));
    let flags = raise(values.flags.clone(), map(&lengths, |length| u8::from(length < 0) * UNUSUAL));
    Ok(Values::exact(lengths, flags))
}

pub fn parse(values: &Values, bad_gives_null: bool) -> Result<Values> {
    let bad = if bad_gives_null { NULL } else { UNUSUAL };
    let parsed = values.data.text()?.map(|text| parse_double(text, bad));
    let flags = raise(values.flags.clone(), map(&parsed, |parsed| parsed.err().unwrap_or(0)));
    Ok(Values { data: Data::Float(map(&parsed, |parsed| parsed.unwrap_or(0.0))), flags })
}

/// As Java does, and then Spark for the names of special values. The error is a flag.
fn parse_double(mut text: &[u8], bad: u8) -> std::result::Result<f64, u8> {
    while let [..=b' ', rest @ ..] | [rest @ .., ..=b' '] = text {
        text = rest;
    }
    let unsigned = text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text);
    match unsigned {
        [b'0', b'x' | b'X', ..] => Err(UNUSUAL),
        [b'0'..=b'9' | b'.', ..] => {
            let number =
                if let [number @ .., b'd' | b'D' | b'f' | b'F'] = text { number } else { text };
            // The JVM reads only so many digits, and bounds its exponents in its own way.
            let parsed =
                str::from_utf8(number).ok().and_then(|number| number.parse().ok()).ok_or(bad)?;
            if number.len() > 400 { Err(UNUSUAL) } else { Ok(parsed) }
        }
        name if [&b"nan"[..], b"inf", b"infinity"]
            .iter()
            .any(|special| name.eq_ignore_ascii_case(special)) =>
        {
            Err(UNUSUAL)
        }
        _ => Err(bad),
    }
}
