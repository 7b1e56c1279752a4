//! Numbers the distinct keys of an aggregate, in the order that they appear.

use std::hash::BuildHasher;
use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;

use super::interner::Interner;
use super::layout::Kind;
use super::slots::{AHEAD, Slots, UNSEEN};
use super::values::{Data, Text, Values, map, normal, range, zip};
use crate::error::Result;

/// Up to this many combinations, a batch's keys index an array, and each is hashed only once.
const MAX_DIRECT: u64 = 1 << 14;

/// Each key is one word, or two for a wide decimal. One more has a bit for each null.
#[derive(Default)]
pub struct Groups {
    keys: Vec<(Kind, Interner)>,
    width: usize,
    /// The words of every group, one group after another.
    words: Vec<i64>,
    slots: Slots,
    /// Takes the place of `slots` if the only key is text: the group of null, then of each string.
    of_strings: Vec<u32>,
    hasher: DefaultHashBuilder,
}

impl Groups {
    pub fn new(kinds: impl Iterator<Item = Kind>) -> Self {
        let keys: Vec<_> = kinds.map(|kind| (kind, Interner::default())).collect();
        let width =
            1 + keys.iter().map(|(kind, _)| 1 + usize::from(*kind == Kind::Wide)).sum::<usize>();
        Self { keys, width, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.width
    }

    pub fn bytes(&self) -> usize {
        self.words.capacity() * 8
            + self.slots.bytes()
            + self.of_strings.capacity() * 4
            + self.keys.iter().map(|(_, text)| text.bytes()).sum::<usize>()
    }

    /// The group of each row.
    pub fn assign(&mut self, keys: &[&Values], count: usize) -> Result<Vec<u32>> {
        let columns = self.words_of(keys, count)?;
        if let ([(Kind::Text, text)], [numbers, nulls]) = (&self.keys[..], &columns[..]) {
            self.of_strings.resize(text.len() + 1, UNSEEN);
            let rows = numbers.iter().zip(nulls);
            return Ok(rows.map(|(&number, &null)| self.find_string(number, null)).collect());
        }
        let ranges: Vec<_> = columns.iter().map(|words| range(words, |word| word)).collect();
        let span = |&(least, most): &(i64, i64)| most.abs_diff(least).saturating_add(1);
        let combinations = ranges.iter().map(span).fold(1, u64::saturating_mul);
        if combinations > MAX_DIRECT.min(count as u64 * 4) {
            let mut hashes = vec![self.hasher.hash_one(0); count];
            columns.iter().for_each(|words| hashes = zip(&hashes, words, mix));
            let mut groups = Vec::with_capacity(count);
            for hashes in hashes.chunks(AHEAD) {
                self.read_ahead(hashes);
                let rows = hashes.iter().zip(groups.len()..);
                groups.extend(rows.map(|(&hash, row)| self.find(hash as u32, &columns, row)));
            }
            return Ok(groups);
        }
        let mut places = vec![0u32; count];
        for (words, range) in columns.iter().zip(&ranges).filter(|(_, range)| range.0 < range.1) {
            let (least, size) = (range.0, span(range) as u32);
            places =
                zip(&places, words, |place, word| place * size + word.wrapping_sub(least) as u32);
        }
        let (mut groups, seed) = (vec![UNSEEN; combinations as usize], self.hasher.hash_one(0));
        for (row, place) in places.iter_mut().enumerate() {
            let group = &mut groups[*place as usize];
            if *group == UNSEEN {
                let hash = columns.iter().fold(seed, |hash, words| mix(hash, words[row]));
                *group = self.find(hash as u32, &columns, row);
            }
            *place = *group;
        }
        Ok(places)
    }

    /// Touches each row's slot and key in a loop with no branch to mispredict, so that the cache misses overlap.
    fn read_ahead(&self, hashes: &[u64]) {
        let key_of = |&hash: &u64| self.words.get(self.slots.guess(hash as u32) * self.width);
        black_box(hashes.iter().filter_map(key_of).fold(0, |all, word| all ^ word));
    }

    #[inline(always)]
    fn find(&mut self, hash: u32, columns: &[Vec<i64>], row: usize) -> u32 {
        let (group, is_new) = self.slots.number(hash, |group| {
            let words = &self.words[group * self.width..];
            columns.iter().zip(words).all(|(key, &word)| key[row] == word)
        });
        if is_new {
            self.words.extend(columns.iter().map(|key| key[row]));
        }
        group
    }

    #[inline(always)]
    fn find_string(&mut self, number: i64, null: i64) -> u32 {
        let group = &mut self.of_strings[(number + 1 - null) as usize];
        if *group == UNSEEN {
            *group = (self.words.len() / self.width) as u32;
            self.words.extend([number, null]);
        }
        *group
    }

    fn words_of(&mut self, keys: &[&Values], count: usize) -> Result<Vec<Vec<i64>>> {
        let (mut columns, mut nulls) = (Vec::new(), vec![0i64; count]);
        for (bit, ((kind, interner), key)) in self.keys.iter_mut().zip(keys).enumerate() {
            let first = columns.len();
            match (*kind, &key.data) {
                (Kind::Wide, data) => {
                    let values = data.wide()?;
                    columns.extend([
                        map(&values, |value| value as i64),
                        map(&values, |value| (value >> 64) as i64),
                    ]);
                }
                (_, Data::Float(values)) => {
                    columns.push(map(values, |value| normal(value).to_bits() as i64))
                }
                (_, Data::Text(text)) => columns.push(interner.number(text)?),
                (_, data) => columns.push(data.exact()?.to_vec()),
            }
            if !key.flags.is_empty() {
                nulls = zip(&nulls, &key.flags, |nulls, flag| nulls | i64::from(flag) << bit);
                for words in &mut columns[first..] {
                    *words = zip(words, &key.flags, |word, flag| if flag == 0 { word } else { 0 });
                }
            }
        }
        columns.push(nulls);
        Ok(columns)
    }

    /// The keys of some groups.
    pub fn keys(&self, groups: Range<usize>) -> Result<Vec<Values>> {
        let rows =
            self.words[groups.start * self.width..groups.end * self.width].chunks_exact(self.width);
        let column = |at: usize| rows.clone().map(|words| words[at]).collect::<Vec<_>>();
        let (nulls, mut at, mut keys) = (column(self.width - 1), 0, Vec::new());
        for (bit, (kind, interner)) in self.keys.iter().enumerate() {
            let words = column(at);
            let data = match kind {
                Kind::Wide => Data::Wide(zip(&words, &column(at + 1), |low, high| {
                    i128::from(high) << 64 | i128::from(low as u64)
                })),
                Kind::Floats | Kind::Doubles => {
                    Data::Float(map(&words, |word| f64::from_bits(word as u64)))
                }
                Kind::Text => {
                    let entries =
                        Arc::new(interner.entries.pick(&map(&words, |word| word as i32))?);
                    Data::Text(Text { entries, codes: (0..words.len() as i32).collect() })
                }
                _ => Data::Exact(words),
            };
            at += 1 + usize::from(*kind == Kind::Wide);
            keys.push(Values { data, flags: map(&nulls, |nulls| (nulls >> bit & 1) as u8) });
        }
        Ok(keys)
    }
}

#[inline(always)]
fn mix(hash: u64, word: i64) -> u64 {
    let product = u128::from(hash ^ word as u64) * 0x9E37_79B9_7F4A_7C15;
    (product >> 64) as u64 ^ product as u64
}
