//! Functions of text. Where the answer would depend on the JVM's tables or its repair of bad bytes,
//! a row is unusual.

use std::sync::Arc;

use memchr::memmem::Finder;
use serde::Deserialize;

use super::{Call, Kernel};
use crate::codec::Entries;
use crate::error::Result;
use crate::scan::text::{OVER_LIMIT, Text, build, rewrite};
use crate::scan::values::{Bytes, Data, NULL, UNUSUAL, Values, either, map, raise, zip};

pub fn unless_valid(text: &[u8]) -> u8 {
    if str::from_utf8(text).is_ok() { 0 } else { UNUSUAL }
}

pub fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

fn count_characters(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| starts_character(byte)).count()
}

/// The bytes of so many of its first characters.
fn length_of_first(text: &[u8], characters: usize) -> usize {
    if characters >= text.len() {
        return text.len();
    }
    let mut starts = text.iter().enumerate().filter(|(_, byte)| starts_character(**byte));
    starts.nth(characters).map_or(text.len(), |(at, _)| at)
}

/// Adds a flag for each row whose text is not valid.
fn if_valid(source: &Values, result: Values) -> Result<Values> {
    let doubts = source.data.text()?.flags_outside_ascii(unless_valid);
    Ok(Values::new(result.data, raise(result.flags, doubts)))
}

pub fn cased(call: &Call, change: fn(&mut [u8])) -> Result<Values> {
    let given = call[0].data.text()?;
    let Text { entries, codes } =
        if given.is_dense() { given.clone() } else { given.compacted()? };
    if entries.data.len() > call.most_bytes {
        return Err(OVER_LIMIT);
    }
    let mut entries = Arc::unwrap_or_clone(entries);
    change(&mut entries.data);
    let flags = raise(call[0].flags.clone(), given.flags_outside_ascii(|_| UNUSUAL));
    Ok(Values::new(Data::Text(Text { entries: Arc::new(entries), codes }), flags))
}

pub fn bytes(call: &Call) -> Result<Values> {
    Ok(Values::exact(call[0].data.text()?.map(|text| text.len() as i64), call[0].flags.clone()))
}

pub fn characters(call: &Call) -> Result<Values> {
    let text = call[0].data.text()?;
    if text.is_dense() && text.entries.data.is_ascii() {
        return bytes(call);
    }
    let counts = text.map(|text| count_characters(text) as i64);
    if_valid(&call[0], Values::exact(counts, call[0].flags.clone()))
}

/// What to search for. It is valid text, and not empty.
#[derive(Deserialize)]
#[serde(from = "String")]
struct Needle(Finder<'static>);

impl From<String> for Needle {
    fn from(text: String) -> Self {
        Self(Finder::new(&text).into_owned())
    }
}

impl Needle {
    /// What stands before its first place in the text, and what after.
    #[inline(always)]
    fn split<'a>(&self, text: &'a [u8]) -> Option<(&'a [u8], &'a [u8])> {
        let place = match self.0.needle() {
            [] => None,
            &[byte] => memchr::memchr(byte, text),
            _ => self.0.find(text),
        }?;
        Some((&text[..place], &text[place + self.0.needle().len()..]))
    }
}

/// In characters from 1, or else 0.
#[derive(Deserialize)]
pub struct Position {
    of: Needle,
}

impl Kernel for Position {
    fn apply(&self, call: &Call) -> Result<Values> {
        let position = |text: &[u8]| {
            self.of.split(text).map_or(0, |parts| count_characters(parts.0) as i64 + 1)
        };
        if_valid(&call[0], Values::exact(call[0].data.text()?.map(position), call[0].flags.clone()))
    }
}

/// `from` counts from 1, or from the end if it is negative.
#[derive(Deserialize)]
pub struct Substring {
    from: i32,
    length: i32,
}

impl Kernel for Substring {
    fn apply(&self, call: &Call) -> Result<Values> {
        let parts = rewrite(&call[0], call.most_bytes, |text, out| {
            let start = match i64::from(self.from) {
                from @ ..0 => count_characters(text) as i64 + from,
                from => (from - 1).max(0),
            };
            let count = start + i64::from(self.length) - start.max(0);
            let rest = &text[length_of_first(text, start.max(0) as usize)..];
            out.extend_from_slice(&rest[..length_of_first(rest, count.max(0) as usize)]);
            0
        })?;
        if_valid(&call[0], parts)
    }
}

/// Of spaces.
#[derive(Deserialize)]
pub struct Trim {
    start: bool,
    end: bool,
}

impl Kernel for Trim {
    fn apply(&self, call: &Call) -> Result<Values> {
        rewrite(&call[0], call.most_bytes, |mut text, out| {
            while let (true, [b' ', rest @ ..]) = (self.start, text) {
                text = rest;
            }
            while let (true, [rest @ .., b' ']) = (self.end, text) {
                text = rest;
            }
            out.extend_from_slice(text);
            0
        })
    }
}

#[derive(Deserialize)]
pub struct Replace {
    old: Needle,
    new: Bytes,
}

impl Kernel for Replace {
    fn apply(&self, call: &Call) -> Result<Values> {
        let replaced = rewrite(&call[0], call.most_bytes, |mut text, out| {
            while let Some((before, after)) =
                self.old.split(text).filter(|_| out.len() <= call.most_bytes)
            {
                out.extend_from_slice(before);
                out.extend_from_slice(self.new.as_ref());
                text = after;
            }
            out.extend_from_slice(text);
            0
        })?;
        if_valid(&call[0], replaced)
    }
}

/// One of the parts between separators, counted from 0. It is null if there are fewer.
#[derive(Deserialize)]
pub struct SplitPart {
    separator: Needle,
    index: usize,
}

impl Kernel for SplitPart {
    fn apply(&self, call: &Call) -> Result<Values> {
        let parts = rewrite(&call[0], call.most_bytes, |text, out| {
            let skip = |rest, _| self.separator.split(rest).map(|parts| parts.1);
            let Some(rest) = (0..self.index).try_fold(text, skip) else { return NULL };
            out.extend_from_slice(self.separator.split(rest).map_or(rest, |parts| parts.0));
            0
        })?;
        if_valid(&call[0], parts)
    }
}

/// With a separator it leaves nulls out, and otherwise one null makes the result null.
#[derive(Deserialize)]
pub struct Concat {
    separator: Option<Bytes>,
}

impl Kernel for Concat {
    fn apply(&self, call: &Call) -> Result<Values> {
        let texts = call.args.iter().map(|arg| arg.data.text()).collect::<Result<Vec<_>>>()?;
        let rows = texts.iter().map(|text| text.codes.len()).max().unwrap_or(1);
        let flags = call.args.iter().fold(Vec::new(), |flags, arg| either(&flags, &arg.flags));
        let flags =
            if self.separator.is_some() { map(&flags, |flag| flag & UNUSUAL) } else { flags };
        // Each argument is a digit: the code of its entry, or one more than the last for a null.
        let radix =
            |arg: usize| texts[arg].entries.len() + usize::from(!call[arg].flags.is_empty());
        let combinations = (0..texts.len()).map(radix).fold(1, usize::saturating_mul);
        let text =
            if combinations <= rows {
                let mut codes = vec![0];
                for (arg, text) in texts.iter().enumerate().rev() {
                    let (size, null) = (radix(arg) as i32, text.entries.len() as i32);
                    let digits = zip(&text.codes, call[arg].all_flags(), |code, flag| {
                        if flag == 0 { code } else { null }
                    });
                    codes = zip(&codes, &digits, |code, digit| code * size + digit);
                }
                let entries =
                    self.join(combinations, texts.len(), call.most_bytes, |mut code, arg| {
                        (0..arg).for_each(|before| code /= radix(before));
                        let (entries, digit) = (&texts[arg].entries, code % radix(arg));
                        (digit < entries.len()).then(|| entries.entry(digit))
                    })?;
                Text { entries: Arc::new(entries), codes }
            } else {
                let part = |row, arg: usize| (call[arg].flag(row) == 0).then(|| texts[arg].at(row));
                Text::flat(self.join(rows, texts.len(), call.most_bytes, part)?)
            };
        Ok(Values::new(Data::Text(text), flags))
    }
}

impl Concat {
    #[inline(always)]
    fn join<'a>(
        &self,
        count: usize,
        args: usize,
        most_bytes: usize,
        part: impl Fn(usize, usize) -> Option<&'a [u8]>,
    ) -> Result<Entries> {
        let write = |index, out: &mut Vec<u8>| {
            for (nth, text) in (0..args).filter_map(|arg| part(index, arg)).enumerate() {
                if let (1.., Some(separator)) = (nth, &self.separator) {
                    out.extend_from_slice(separator.as_ref());
                }
                out.extend_from_slice(text);
            }
            0
        };
        Ok(build(count, most_bytes, write)?.0)
    }
}
