//! `LIKE`, and the tests for a start, an end or a part, which are patterns too.

use memchr::memmem::Finder;
use serde::Deserialize;

use super::text::{starts_character, unless_valid};
use super::{Call, Kernel};
use crate::error::Result;
use crate::scan::text::Text;
use crate::scan::values::{Bytes, Values, raise};

/// What stands between two `%`: literal parts, with one character of any kind between each two.
struct Piece {
    parts: Vec<Vec<u8>>,
    start: Finder<'static>,
}

#[derive(Deserialize)]
#[serde(from = "Pieces")]
pub struct Pattern {
    /// The first must begin the text, and the last must end it.
    pieces: Vec<Piece>,
}

#[derive(Deserialize)]
struct Pieces {
    pieces: Vec<Vec<Bytes>>,
}

impl From<Pieces> for Pattern {
    fn from(Pieces { pieces }: Pieces) -> Self {
        let piece = |parts: &Vec<Bytes>| Piece {
            start: Finder::new(parts.first().map_or(&[][..], Bytes::as_ref)).into_owned(),
            parts: parts.iter().map(|part| part.as_ref().to_vec()).collect(),
        };
        Self { pieces: pieces.iter().map(piece).collect() }
    }
}

impl Kernel for Pattern {
    fn apply(&self, call: &Call) -> Result<Values> {
        let text = call[0].data.text()?;
        let mut flags = call[0].flags.clone();
        if self.pieces.iter().any(|piece| piece.parts.len() > 1) {
            // How many characters bad bytes count for is the JVM's affair.
            flags = raise(flags, text.flags_outside_ascii(unless_valid));
        }
        let inner = self.pieces.get(1..self.pieces.len().saturating_sub(1)).unwrap_or_default();
        let longest =
            inner.iter().map(|piece| &piece.start).max_by_key(|start| start.needle().len());
        let results = match longest.filter(|start| text.is_dense() && !start.needle().is_empty()) {
            Some(start) => text.spread(&self.search_all(text, start)),
            None => text.map(|text| self.matches(text).into()),
        };
        Ok(Values::booleans(results, flags))
    }
}

impl Pattern {
    /// Looks through all entries at once for a part that a match needs, and tests only those that have it.
    fn search_all(&self, text: &Text, part: &Finder) -> Vec<u8> {
        let strings = text.entries.strings();
        let mut passes = vec![0; strings.entries()];
        let (mut entry, mut from) = (0, 0);
        while let Some(found) = part.find(&strings.data[from..]) {
            while strings.offsets[entry + 1] as usize <= from + found {
                entry += 1;
            }
            passes[entry] = self.matches(strings.entry(entry)).into();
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
