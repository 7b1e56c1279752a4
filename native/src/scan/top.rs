//! For `ORDER BY … LIMIT`: which rows can still be among the first, judged by the first sort key.

use super::program::Top;
use super::statistics::prefix;
use super::values::{Data, Values, map, ordered, zip};

#[derive(Default)]
pub struct Leaders {
    /// The least keys so far, of which the last is the greatest once there are enough.
    keys: Vec<i64>,
}

impl Leaders {
    /// Marks the rows that are no worse than the last leader. Ties stay, so keys need not be exact.
    pub fn admit(&mut self, top: &Top, values: &Values) -> Vec<u8> {
        let flip = if top.descending { -1 } else { 0 };
        let mut keys = match &values.data {
            Data::Exact(numbers) => map(numbers, |number| number ^ flip),
            Data::Wide(numbers) => {
                map(numbers, |number| number.clamp(i64::MIN.into(), i64::MAX.into()) as i64 ^ flip)
            }
            Data::Float(numbers) => map(numbers, |number| ordered(number) ^ flip),
            Data::Text(text) => map(&text.codes, |code| {
                prefix(text.entries.strings(), code as usize) as i64 ^ i64::MIN ^ flip
            }),
        };
        if !values.flags.is_empty() {
            let of_null = if top.nulls_first { i64::MIN } else { i64::MAX };
            keys = zip(&keys, &values.flags, |key, flag| if flag == 0 { key } else { of_null });
        }
        let (before, bound) = (self.keys.len(), self.bound(top.limit));
        self.keys.extend(keys.iter().filter(|&&key| key < bound));
        if self.keys.len() > before && self.keys.len() >= top.limit && top.limit > 0 {
            self.keys.select_nth_unstable(top.limit - 1);
            self.keys.truncate(top.limit);
        }
        let bound = self.bound(top.limit);
        map(&keys, |key| u8::from(key <= bound))
    }

    fn bound(&self, limit: usize) -> i64 {
        self.keys.last().filter(|_| self.keys.len() == limit).copied().unwrap_or(i64::MAX)
    }
}
