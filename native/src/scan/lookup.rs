//! The small side of a broadcast join, as a table that the scans of an executor share.
//!
//! Rows with the same key lie together, in the order in which Spark would match them.

use super::groups::Groups;
use super::layout::Kind;
use super::slots::UNSEEN;
use super::table::Table;
use super::unpack;
use super::values::{NULL, Values, either, map, range, zip};
use crate::codec::Entries;
use crate::error::{Error, Result};

/// One key indexes an array if that has at most so many places for each key, or is this small anyway.
const PLACES_PER_KEY: u64 = 8;
const FEWEST_PLACES: u64 = 1 << 17;

pub struct LookupBuilder {
    /// Of the keys, and then of the columns.
    kinds: Vec<Kind>,
    keys: Groups,
    columns: Table,
    starts: Vec<u32>,
}

impl LookupBuilder {
    /// `kinds` is a JSON list of two lists: the kinds of the keys, and those of the columns.
    pub fn new(kinds: &[u8]) -> Result<Self> {
        let (keys, columns): (Vec<Kind>, Vec<Kind>) =
            serde_json::from_slice(kinds).map_err(|error| Error::Program(error.to_string()))?;
        let kinds = [&keys[..], &columns].concat();
        Ok(Self {
            kinds,
            keys: Groups::new(&keys),
            columns: Table::new(&columns),
            starts: Vec::new(),
        })
    }

    /// Takes Spark's rows of the keys and the columns. No key is null.
    pub fn add(&mut self, rows: &Entries) -> Result<()> {
        let fields = unpack::rows(rows, &self.kinds)?;
        let fields = Vec::from_iter(&fields);
        let (keys, columns) = fields.split_at(self.keys.table.kinds().count());
        for (row, key) in (self.columns.len() as u32..).zip(self.keys.assign(keys, rows.len())?) {
            match self.starts.len() - key as usize {
                0 => self.starts.push(row),
                1 => {}
                _ => return Err(Error::Misuse("the rows of a key are apart")),
            }
        }
        self.columns.append(columns, rows.len())
    }

    pub fn finish(self) -> Lookup {
        let Self { kinds, keys, columns: table, mut starts } = self;
        let rows = table.len() as u32;
        starts.push(rows);
        let columns = table.values(&Vec::from_iter(0..rows));
        let column_bytes = table.bytes() + columns.len() * rows as usize;
        let (by_word, is_unique) = (index_of_only_key(&keys.table), keys.len() == rows as usize);
        let bytes = keys.bytes()
            + column_bytes
            + (starts.len() + by_word.as_ref().map_or(0, |(_, all)| all.len())) * 4;
        Lookup { kinds, keys, by_word, starts, is_unique, columns, bytes }
    }
}

/// The least word, and the key of each word from that on. The last place stands for all others.
fn index_of_only_key(keys: &Table) -> Option<(i64, Vec<u32>)> {
    let words: Vec<i64> = keys.words.iter().step_by(2).copied().collect();
    let (least, most) = range(&words, |word| word);
    let span = most.abs_diff(least);
    if keys.width != 2 || span > FEWEST_PLACES.max(words.len() as u64 * PLACES_PER_KEY) {
        return None;
    }
    let mut by_word = vec![UNSEEN; span as usize + 2];
    (0..).zip(&words).for_each(|(key, word)| by_word[word.abs_diff(least) as usize] = key);
    Some((least, by_word))
}

pub struct Lookup {
    pub kinds: Vec<Kind>,
    keys: Groups,
    by_word: Option<(i64, Vec<u32>)>,
    /// Where the rows of each key start, and where the last end.
    starts: Vec<u32>,
    is_unique: bool,
    /// A column of text is a dictionary, so grouping by it hashes each string once.
    columns: Vec<Values>,
    pub bytes: usize,
}

impl Lookup {
    pub fn key_kinds(&self) -> &[Kind] {
        &self.kinds[..self.kinds.len() - self.columns.len()]
    }

    pub fn column_kind(&self, column: usize) -> Option<Kind> {
        self.kinds[self.key_kinds().len()..].get(column).copied()
    }

    /// The first matching row of each, and the count of them. Both are null where there is none.
    pub fn probe(&self, keys: &[&Values], rows: usize) -> Result<[Values; 2]> {
        let columns = self.keys.table.encode_known(keys)?;
        let found = match &self.by_word {
            _ if self.keys.len() == 0 => vec![UNSEEN],
            Some((least, by_word)) => {
                let outside = by_word.len() as u64 - 1;
                let key =
                    |word: i64| by_word[(word.wrapping_sub(*least) as u64).min(outside) as usize];
                zip(&columns[0].words, keys[0].all_flags(), |word, flag| {
                    if flag == 0 { key(word) } else { UNSEEN }
                })
            }
            None => self.keys.find(&columns, rows),
        };
        let mut nulls = map(&found, |key| u8::from(key == UNSEEN) * NULL);
        if !nulls.contains(&NULL) {
            nulls.clear();
        }
        let key_or_first = |key: u32| if key == UNSEEN { 0 } else { key as usize };
        let (firsts, counts) = if self.is_unique {
            (map(&found, |key| key_or_first(key) as i64), vec![1])
        } else {
            let start = |key: usize| i64::from(self.starts[key]);
            (
                map(&found, |key| start(key_or_first(key))),
                map(&found, |key| start(key_or_first(key) + 1) - start(key_or_first(key))),
            )
        };
        Ok([Values::exact(firsts, nulls.clone()), Values::exact(counts, nulls)])
    }

    /// A column's value in each of these rows. It is null where the row is.
    pub fn fetch(&self, column: usize, kind: Kind, rows: &Values) -> Result<Values> {
        let all = &self.columns[column];
        let Some(last) = all.len().checked_sub(1) else {
            return Ok(Values::all(kind.class()?, NULL));
        };
        let Values { data, flags } =
            all.gather(&map(&rows.data.longs()?, |row| (row as usize).min(last) as u32));
        Ok(Values::new(data, either(&flags, &rows.flags)))
    }
}
