//! `LIKE`, and the tests for a start, an end or a part, which are patterns too.

use memchr::memmem::Finder;

use super::values::{Text, UNUSUAL, Values, map, raise};
use crate::error::Result;

/// What stands between two `%`: literal parts, with one character of any kind between each two.
struct Piece {
    parts: Vec<Vec<u8>>,
    start: Finder<'static>,
}

pub struct Pattern {
    /// The first must begin the text, and the last must end it.
    pieces: Vec<Piece>,
}

impl Pattern {
    pub fn new(pieces: Vec<Vec<Vec<u8>>>) -> Self {
        let piece = |parts: Vec<Vec<u8>>| Piece {
            start: Finder::new(parts.first().map_or(&[][..], |part| part)).into_owned(),
            parts,
        };
        Self { pieces: pieces.into_iter().map(piece).collect() }
    }

    /// What every match starts with.
    pub fn prefix(&self) -> &[u8] {
        self.pieces.first().map_or(&[], |piece| piece.start.needle())
    }

    pub fn test(&self, values: &Values) -> Result<Values> {
        let text = values.data.text()?;
        let mut flags = values.flags.clone();
        if self.pieces.iter().any(|piece| piece.parts.len() > 1) {
            // How many characters bad bytes count for is the JVM's affair.
            flags =
                raise(flags, text.map(|text| u8::from(str::from_utf8(text).is_err()) * UNUSUAL));
        }
        let inner = self.pieces.get(1..self.pieces.len().saturating_sub(1)).unwrap_or_default();
        let longest =
            inner.iter().map(|piece| &piece.start).max_by_key(|start| start.needle().len());
        let results = match longest.filter(|start| text.is_dense() && !start.needle().is_empty()) {
            Some(start) => map(&text.spread(&self.search_all(text, start)), i64::from),
            None => text.map(|text| i64::from(self.matches(text))),
        };
        Ok(Values::exact(results, flags))
    }

    /// Looks through all entries at once for a part that a match needs, and tests only those that have it.
    fn search_all(&self, text: &Text, part: &Finder) -> Vec<bool> {
        let strings = text.entries.strings();
        let mut passes = vec![false; strings.entries()];
        let (mut entry, mut from) = (0, 0);
        while let Some(found) = part.find(&strings.data[from..]) {
            while strings.offsets[entry + 1] as usize <= from + found {
                entry += 1;
            }
            passes[entry] = self.matches(strings.entry(entry));
            from = strings.offsets[entry + 1] as usize;
        }
        passes
    }

    fn matches(&self, text: &[u8]) -> bool {
        match &self.pieces[..] {
            [] => false,
            [whole] => whole.after(text).is_some_and(<[u8]>::is_empty),
            [first, inner @ .., last] => {
                let rest = first.after(text).and_then(|rest| {
                    inner.iter().try_fold(rest, |rest, piece| piece.after_first(rest))
                });
                rest.is_some_and(|rest| last.ends(rest))
            }
        }
    }
}

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

impl Piece {
    /// What follows this piece, if the text starts with it.
    fn after<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        for (index, part) in self.parts.iter().enumerate() {
            if index > 0 {
                let (_, rest) = text.split_first().filter(|(byte, _)| starts_character(**byte))?;
                text = &rest[rest.iter().take_while(|&&byte| !starts_character(byte)).count()..];
            }
            // Comparing no bytes is slow where the C library does it with a masked load.
            if !part.is_empty() {
                text = text.strip_prefix(&part[..])?;
            }
        }
        Some(text)
    }

    /// What follows its first match anywhere.
    fn after_first<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[self.start.find(text)?..];
            match self.after(text) {
                None => text = text.get(1..)?,
                rest => return rest,
            }
        }
    }

    fn ends(&self, text: &[u8]) -> bool {
        let literal: usize = self.parts.iter().map(Vec::len).sum();
        let characters = self.parts.len().saturating_sub(1);
        let starts = (literal + characters..=literal + characters * 4)
            .filter_map(|length| text.len().checked_sub(length));
        starts.into_iter().any(|start| self.after(&text[start..]).is_some_and(<[u8]>::is_empty))
    }
}
