//! An array of groups that keys index directly, as long as each key stays within a small range.

use multiversion::multiversion;

use super::slots::UNSEEN;
use super::table::Words;
use super::values::{range, zip};

const MOST_PLACES: u64 = 1 << 20;
/// A place costs less to clear than this share of what a row costs to hash.
const PLACES_PER_ROW: u64 = 32;

#[derive(Default)]
pub struct DirectIndex {
    /// The least and the greatest word of each key.
    ranges: Vec<(i64, i64)>,
    /// `UNSEEN` where no row has come since the ranges last changed.
    pub groups: Vec<u32>,
    /// The rows that have not yet paid for clearing the array.
    credit: u64,
}

impl DirectIndex {
    pub fn bytes(&self) -> usize {
        self.groups.capacity() * 4
    }

    /// The place of each row in `groups`, unless the keys are too far apart.
    pub fn places(&mut self, columns: &[Words], rows: usize) -> Option<Vec<u32>> {
        self.credit += rows as u64;
        let found: Vec<_> = columns.iter().map(range_of).collect();
        let covers =
            |(known, found): (&(i64, i64), &(i64, i64))| known.0 <= found.0 && found.1 <= known.1;
        if self.groups.is_empty() || !self.ranges.iter().zip(&found).all(covers) {
            self.widen(found)?;
        }
        let mut places = vec![0u32];
        for (column, &range) in columns.iter().zip(&self.ranges) {
            let (least, size) = (range.0, places_in(range) as u32);
            let digit = |word: i64| (word.wrapping_sub(least) as u32).wrapping_add(1);
            places = if column.nulls.is_empty() {
                zip(&places, &column.words, |place, word| place * size + digit(word))
            } else {
                let digits =
                    zip(
                        &column.words,
                        column.nulls,
                        |word, flag| if flag == 0 { digit(word) } else { 0 },
                    );
                zip(&places, &digits, |place, digit| place * size + digit)
            };
        }
        Some(if places.len() == rows { places } else { vec![places[0]; rows] })
    }

    /// Prefers ranges with room to spare, so that later vectors fit too.
    fn widen(&mut self, found: Vec<(i64, i64)>) -> Option<()> {
        let mut both = found.clone();
        for (both, known) in both.iter_mut().zip(&self.ranges) {
            *both = (both.0.min(known.0), both.1.max(known.1));
        }
        let pad = |&(least, most): &(i64, i64)| {
            let spare = (places_in((least, most)) / 16) as i64;
            (least.saturating_sub(spare), most.saturating_add(spare))
        };
        let count = |ranges: &[(i64, i64)]| {
            ranges.iter().map(|&range| places_in(range)).fold(1, u64::saturating_mul)
        };
        let most = MOST_PLACES.min(self.credit * PLACES_PER_ROW);
        let choices = [both.iter().map(pad).collect(), both, found];
        self.ranges = choices.into_iter().find(|ranges| count(ranges) <= most)?;
        self.credit -= count(&self.ranges) / PLACES_PER_ROW;
        self.groups.clear();
        self.groups.resize(count(&self.ranges) as usize, UNSEEN);
        Some(())
    }
}

/// The words in a range, and one more for null.
fn places_in((least, most): (i64, i64)) -> u64 {
    if least > most { 1 } else { most.abs_diff(least).saturating_add(2) }
}

#[multiversion(targets("x86_64+avx2"))]
fn range_of(column: &Words) -> (i64, i64) {
    if column.nulls.is_empty() {
        return range(&column.words, |word| word);
    }
    let (mut least, mut most) = (i64::MAX, i64::MIN);
    for (&word, &flag) in column.words.iter().zip(column.nulls) {
        least = least.min(if flag == 0 { word } else { i64::MAX });
        most = most.max(if flag == 0 { word } else { i64::MIN });
    }
    (least, most)
}
