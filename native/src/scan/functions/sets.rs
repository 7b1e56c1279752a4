//! The values of an `IN`.

use hashbrown::HashSet;
use serde::Deserialize;

use super::{Call, Kernel};
use crate::error::Result;
use crate::scan::values::{Bytes, Data, Values, map};

const MAX_BITMAP_BITS: u64 = 1 << 22;

#[derive(Deserialize)]
struct Listed<T> {
    values: Vec<T>,
}

#[derive(Deserialize)]
#[serde(from = "Listed<i64>")]
pub enum Numbers {
    /// From the least on, with a spare word at the end that stands for everything outside.
    Bitmap {
        least: i64,
        words: Vec<u64>,
    },
    Hashed(HashSet<i64>),
}

impl From<Listed<i64>> for Numbers {
    fn from(Listed { values }: Listed<i64>) -> Self {
        let least = values.iter().copied().min().unwrap_or(0);
        let span = values.iter().max().map_or(0, |most| most.abs_diff(least));
        if span >= MAX_BITMAP_BITS.min(4096 + values.len() as u64 * 1024) {
            return Self::Hashed(values.into_iter().collect());
        }
        let mut words = vec![0; span as usize / 64 + 2];
        for bit in values.iter().map(|number| number.abs_diff(least)) {
            words[bit as usize / 64] |= 1 << (bit % 64);
        }
        Self::Bitmap { least, words }
    }
}

impl Numbers {
    #[inline(always)]
    fn contains(&self, number: i64) -> bool {
        match self {
            Self::Hashed(set) => set.contains(&number),
            Self::Bitmap { least, words } => {
                let outside = words.len() as u64 * 64 - 1;
                let bit =
                    if number < *least { outside } else { number.abs_diff(*least).min(outside) };
                words[bit as usize / 64] >> (bit % 64) & 1 == 1
            }
        }
    }
}

impl Kernel for Numbers {
    fn apply(&self, call: &Call) -> Result<Values> {
        let results = match &call[0].data {
            Data::Wide(numbers) => map(numbers, |number| {
                number.try_into().is_ok_and(|narrow| self.contains(narrow)).into()
            }),
            other => map(&other.longs()?, |number| self.contains(number).into()),
        };
        Ok(Values::booleans(results, call[0].flags.clone()))
    }
}

#[derive(Deserialize)]
#[serde(from = "Listed<Bytes>")]
pub struct Texts(HashSet<Vec<u8>>);

impl From<Listed<Bytes>> for Texts {
    fn from(Listed { values }: Listed<Bytes>) -> Self {
        Self(values.iter().map(|text| text.as_ref().to_vec()).collect())
    }
}

impl Kernel for Texts {
    fn apply(&self, call: &Call) -> Result<Values> {
        let results = call[0].data.text()?.map(|text| self.0.contains(text).into());
        Ok(Values::booleans(results, call[0].flags.clone()))
    }
}
