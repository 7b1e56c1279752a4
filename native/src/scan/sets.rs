//! The values of an `IN`, or the keys of a join.

use hashbrown::HashSet;

use super::values::{Data, MISTYPED, Values, map};
use crate::error::Result;

const MAX_BITMAP_BITS: u64 = 1 << 25;

pub enum Set {
    Numbers { sorted: Vec<i64>, members: Members },
    Text(HashSet<Vec<u8>>),
}

pub enum Members {
    /// From the least on, with a spare word at the end that stands for everything outside.
    Bitmap(Vec<u64>),
    Hashed(HashSet<i64>),
}

impl Set {
    pub fn of_numbers(mut sorted: Vec<i64>) -> Self {
        sorted.sort_unstable();
        let least = sorted.first().copied().unwrap_or(0);
        let span = sorted.last().map_or(0, |most| most.abs_diff(least));
        let members = if span < MAX_BITMAP_BITS.min(4096 + sorted.len() as u64 * 1024) {
            let mut words = vec![0; span as usize / 64 + 2];
            for bit in sorted.iter().map(|number| number.abs_diff(least)) {
                words[bit as usize / 64] |= 1 << (bit % 64);
            }
            Members::Bitmap(words)
        } else {
            Members::Hashed(sorted.iter().copied().collect())
        };
        Self::Numbers { sorted, members }
    }

    pub fn of_text(values: Vec<Vec<u8>>) -> Self {
        Self::Text(values.into_iter().collect())
    }

    pub fn test(&self, values: &Values) -> Result<Values> {
        let results = match (self, &values.data) {
            (Self::Text(set), Data::Text(text)) => text.map(|text| i64::from(set.contains(text))),
            (Self::Numbers { sorted, members: Members::Bitmap(words) }, Data::Exact(numbers)) => {
                let (least, outside) =
                    (sorted.first().copied().unwrap_or(0), words.len() as u64 * 64 - 1);
                map(numbers, |number| {
                    let bit =
                        if number < least { outside } else { number.abs_diff(least).min(outside) };
                    (words[bit as usize / 64] >> (bit % 64) & 1) as i64
                })
            }
            (Self::Numbers { members: Members::Hashed(set), .. }, Data::Exact(numbers)) => {
                map(numbers, |number| i64::from(set.contains(&number)))
            }
            (Self::Numbers { sorted, .. }, Data::Wide(numbers)) => map(numbers, |number| {
                i64::from(
                    i64::try_from(number).is_ok_and(|number| sorted.binary_search(&number).is_ok()),
                )
            }),
            _ => return Err(MISTYPED),
        };
        Ok(Values::exact(results, values.flags.clone()))
    }
}
