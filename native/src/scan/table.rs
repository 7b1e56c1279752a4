//! Rows of values that outlive their vector, such as the keys of groups.
//!
//! Each value is one word, or two for a wide decimal. Text is interned, so its word is a number.
//! The last words of a row have a bit for each null.

use std::borrow::Cow;

use super::interner::Interner;
use super::layout::Kind;
use super::text::Text;
use super::values::{Data, Values, at, map};
use crate::error::Result;

pub struct Table {
    columns: Vec<(Kind, Interner)>,
    /// Of a row, with and without those for nulls.
    pub width: usize,
    value_words: usize,
    /// One row after another.
    pub words: Vec<i64>,
}

/// One word of each row of a vector, or one for all.
pub struct Words<'a> {
    pub words: Cow<'a, [i64]>,
    /// Empty if no row is null.
    pub nulls: &'a [u8],
}

impl Table {
    pub fn new(kinds: &[Kind]) -> Self {
        let value_words = kinds.len() + kinds.iter().filter(|&&kind| kind == Kind::Wide).count();
        Self {
            columns: kinds.iter().map(|&kind| (kind, Interner::default())).collect(),
            width: value_words + value_words / 64 + 1,
            value_words,
            words: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.width
    }

    pub fn bytes(&self) -> usize {
        let text: usize = self.columns.iter().map(|(_, text)| text.bytes()).sum();
        self.words.capacity() * 8 + text
    }

    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.columns.iter().map(|column| column.0)
    }

    /// How many strings it has met, if its only column is text.
    pub fn only_strings(&self) -> Option<usize> {
        if let [(Kind::Text, text)] = &self.columns[..] { Some(text.len()) } else { None }
    }

    pub fn append(&mut self, values: &[&Values], rows: usize) -> Result<()> {
        let columns = self.encode(values)?;
        let rows = self.rows_of(&columns, rows);
        self.words.extend(rows);
        Ok(())
    }

    pub fn encode<'a>(&mut self, values: &[&'a Values]) -> Result<Vec<Words<'a>>> {
        let mut columns = Vec::with_capacity(self.value_words);
        for ((kind, interner), values) in self.columns.iter_mut().zip(values) {
            push_words(*kind, values, |text| interner.number(text), &mut columns)?;
        }
        Ok(columns)
    }

    /// As `encode`, but a string that it has not met becomes a word that no row has.
    pub fn encode_known<'a>(&self, values: &[&'a Values]) -> Result<Vec<Words<'a>>> {
        let mut columns = Vec::with_capacity(self.value_words);
        for ((kind, interner), values) in self.columns.iter().zip(values) {
            push_words(
                *kind,
                values,
                |text| Ok(text.map(|text| interner.find(text).into())),
                &mut columns,
            )?;
        }
        Ok(columns)
    }

    /// The words of `count` rows, one row after another. Those of a null are zero.
    pub fn rows_of(&self, columns: &[Words], count: usize) -> Vec<i64> {
        let mut rows = vec![0; count * self.width];
        for (index, Words { words, nulls }) in columns.iter().enumerate() {
            let rows = rows.chunks_exact_mut(self.width);
            if nulls.is_empty() && words.len() == count {
                rows.zip(&words[..]).for_each(|(row, &word)| row[index] = word);
                continue;
            }
            let (flags, nulls) =
                (self.value_words + index / 64, if nulls.is_empty() { &[0] } else { *nulls });
            for (place, row) in rows.enumerate() {
                let is_null = i64::from(at(nulls, place) != 0);
                row[index] = at(words, place) & (is_null - 1);
                row[flags] |= is_null << (index % 64);
            }
        }
        rows
    }

    /// The values of some rows, a column at a time.
    pub fn values(&self, rows: &[u32]) -> Vec<Values> {
        let words_at =
            |index: usize| map(rows, |row| self.words[row as usize * self.width + index]);
        let mut index = 0;
        let column = |(kind, interner): &(Kind, Interner)| {
            let words = words_at(index);
            let data = match kind {
                Kind::Wide => {
                    let join = |(&low, high)| i128::from(high) << 64 | i128::from(low as u64);
                    Data::narrowest(
                        words.iter().zip::<Vec<i64>>(words_at(index + 1)).map(join).collect(),
                    )
                }
                Kind::Booleans => Data::Booleans(map(&words, |word| word as u8)),
                Kind::Floats | Kind::Doubles => Data::Float(bytemuck::cast_slice(&words).to_vec()),
                Kind::Text => {
                    let codes = map(&words, |word| word as i32);
                    Data::Text(Text { entries: interner.entries.clone(), codes })
                }
                _ => Data::Exact(words),
            };
            let bit = index % 64;
            let mut flags =
                map(&words_at(self.value_words + index / 64), |all| (all >> bit & 1) as u8);
            if !flags.contains(&1) {
                flags.clear();
            }
            index += 1 + usize::from(*kind == Kind::Wide);
            Values { data, flags }
        };
        self.columns.iter().map(column).collect()
    }
}

fn push_words<'a>(
    kind: Kind,
    values: &'a Values,
    number: impl FnOnce(&Text) -> Result<Vec<i64>>,
    columns: &mut Vec<Words<'a>>,
) -> Result<()> {
    let mut push = |words| columns.push(Words { words, nulls: &values.flags });
    match &values.data {
        data if kind == Kind::Wide => {
            let numbers = data.wide()?;
            push(map(&numbers, |number| number as i64).into());
            push(map(&numbers, |number| (number >> 64) as i64).into());
        }
        Data::Float(numbers) => push(bytemuck::cast_slice::<_, i64>(numbers).into()),
        Data::Text(text) => push(number(text)?.into()),
        data => push(data.longs()?),
    }
    Ok(())
}
