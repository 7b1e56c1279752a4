//! Numbers the distinct keys of an aggregate, in the order that they appear.

use std::hash::BuildHasher;
use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use hashbrown::{DefaultHashBuilder, HashTable};

use super::layout::Kind;
use super::values::{Data, Text, Values, map, normal, range, zip};
use crate::codec::Entries;
use crate::error::Result;

/// Up to this many combinations, a batch's keys index an array, and each is hashed only once.
const MAX_DIRECT: u64 = 1 << 14;
const UNSEEN: u32 = u32::MAX;
const VACANT: Slot = Slot { hash: 0, group: UNSEEN };
const ROWS_AHEAD: usize = 256;

/// Each key is one word, or two for a wide decimal. One more has a bit for each null.
pub struct Groups {
    keys: Vec<(Kind, Interner)>,
    width: usize,
    /// The words of every group, one group after another.
    words: Vec<i64>,
    /// Probed in order, and never over half full. A library's table cannot be read ahead.
    slots: Vec<Slot>,
    hasher: DefaultHashBuilder,
}

#[derive(Clone, Copy)]
struct Slot {
    hash: u32,
    group: u32,
}

/// Numbers distinct strings, so that text is one word like any other key.
#[derive(Default)]
struct Interner {
    entries: Entries,
    table: HashTable<u32>,
}

impl Groups {
    pub fn new(kinds: impl Iterator<Item = Kind>) -> Self {
        let keys: Vec<_> = kinds.map(|kind| (kind, Interner::default())).collect();
        let width =
            1 + keys.iter().map(|(kind, _)| 1 + usize::from(*kind == Kind::Wide)).sum::<usize>();
        Self { keys, width, words: Vec::new(), slots: vec![VACANT; 64], hasher: Default::default() }
    }

    pub fn len(&self) -> usize {
        self.words.len() / self.width
    }

    pub fn bytes(&self) -> usize {
        let of_text = |(_, text): &(Kind, Interner)| {
            text.table.allocation_size()
                + text.entries.data.capacity()
                + text.entries.offsets.capacity() * 4
        };
        self.words.capacity() * 8
            + self.slots.len() * size_of::<Slot>()
            + self.keys.iter().map(of_text).sum::<usize>()
    }

    /// The group of each row.
    pub fn assign(&mut self, keys: &[&Values], count: usize) -> Result<Vec<u32>> {
        let columns = self.words_of(keys, count)?;
        let ranges: Vec<_> = columns.iter().map(|words| range(words, |word| word)).collect();
        let span = |&(least, most): &(i64, i64)| most.abs_diff(least).saturating_add(1);
        let combinations = ranges.iter().map(span).fold(1, u64::saturating_mul);
        if combinations > MAX_DIRECT.min(count as u64 * 4) {
            let mut hashes = vec![self.hasher.hash_one(0); count];
            columns.iter().for_each(|words| hashes = zip(&hashes, words, mix));
            let mut groups = Vec::with_capacity(count);
            for hashes in hashes.chunks(ROWS_AHEAD) {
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
        let (mask, last) = (self.slots.len() - 1, self.words.len().saturating_sub(1));
        let key_of = |&hash: &u64| {
            let group = self.slots[hash as u32 as usize & mask].group as usize;
            self.words.get((group * self.width).min(last))
        };
        black_box(hashes.iter().filter_map(key_of).fold(0, |all, word| all ^ word));
    }

    #[inline(always)]
    fn find(&mut self, hash: u32, columns: &[Vec<i64>], row: usize) -> u32 {
        let mask = self.slots.len() - 1;
        let mut place = hash as usize & mask;
        while self.slots[place].group != UNSEEN {
            let slot = self.slots[place];
            let words = &self.words[slot.group as usize * self.width..];
            if slot.hash == hash && columns.iter().zip(words).all(|(key, &word)| key[row] == word) {
                return slot.group;
            }
            place = (place + 1) & mask;
        }
        let group = self.len();
        self.slots[place] = Slot { hash, group: group as u32 };
        self.words.extend(columns.iter().map(|key| key[row]));
        if group * 2 >= mask {
            self.grow();
        }
        group as u32
    }

    fn grow(&mut self) {
        let mut slots = vec![VACANT; self.slots.len() * 2];
        let mask = slots.len() - 1;
        for slot in self.slots.iter().filter(|slot| slot.group != UNSEEN) {
            let mut place = slot.hash as usize & mask;
            while slots[place].group != UNSEEN {
                place = (place + 1) & mask;
            }
            slots[place] = *slot;
        }
        self.slots = slots;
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
                (_, Data::Text(text)) => columns.push(interner.number(text, &self.hasher)?),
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

impl Interner {
    fn number(&mut self, text: &Text, hasher: &DefaultHashBuilder) -> Result<Vec<i64>> {
        let strings = text.entries.strings();
        let (mut of_entries, mut numbers) =
            (vec![UNSEEN; strings.entries()], vec![0; text.codes.len()]);
        for (number, &code) in numbers.iter_mut().zip(&text.codes) {
            let known = &mut of_entries[code as usize];
            if *known == UNSEEN {
                *known = self.find(strings.entry(code as usize), hasher)?;
            }
            *number = i64::from(*known);
        }
        Ok(numbers)
    }

    fn find(&mut self, text: &[u8], hasher: &DefaultHashBuilder) -> Result<u32> {
        let (hash, known) = (hasher.hash_one(text), self.entries.strings());
        if let Some(&number) = self.table.find(hash, |&number| known.entry(number as usize) == text)
        {
            return Ok(number);
        }
        let number = self.table.len() as u32;
        self.table
            .insert_unique(hash, number, |&number| hasher.hash_one(known.entry(number as usize)));
        self.entries.push(text)?;
        Ok(number)
    }
}
