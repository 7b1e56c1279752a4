//! Counts and sums.

use std::iter::repeat_n;
use std::ops::Range;

use hashbrown::HashMap;
use serde::Deserialize;

use super::{Accumulator, Part, Rows, states_of, vector_of};
use crate::error::Result;
use crate::scan::functions::holds;
use crate::scan::layout::Kind;
use crate::scan::values::{Data, MISTYPED, Values, count_ones, either, magnitude, map, zip};
use crate::scan::vector::Vector;

/// Keeps the rows that do not count, since there is often none.
#[derive(Default)]
pub struct Count {
    missing: Vec<i64>,
}

impl Count {
    /// `ones` has a 1 for each row that does not count.
    fn leave_out(&mut self, rows: &Rows, ones: &[u8]) {
        if matches!(ones, [] | [0]) {
            return;
        }
        let missing = rows.grown(&mut self.missing, 0);
        match (rows.ids, ones) {
            (_, [_]) => rows.each(repeat_n(1, rows.count), &[], |group, one| missing[group] += one),
            (None, _) => missing[0] += count_ones(ones) as i64,
            _ => rows.each(ones.iter(), &[], |group, &one| missing[group] += i64::from(one)),
        }
    }

    /// A part that every sum has. `value` makes its result.
    fn part_of_sum(
        &self,
        (part, kind): (Part, Kind),
        groups: &Range<usize>,
        sizes: &[i64],
        value: impl FnOnce() -> (Data, Vec<u8>),
    ) -> Result<Vector> {
        let counts = zip(sizes, &states_of(&self.missing, groups), |size, missing| size - missing);
        let is_empty = map(&counts, |count| u8::from(count == 0));
        match part {
            Part::Count => vector_of(kind, Data::Exact(counts), Vec::new()),
            Part::IsEmpty => vector_of(kind, Data::Booleans(is_empty), Vec::new()),
            Part::Value | Part::ValueOrZero => {
                let (data, nulls) = value();
                vector_of(
                    kind,
                    data,
                    if part == Part::Value { either(&nulls, &is_empty) } else { nulls },
                )
            }
            _ => Err(MISTYPED),
        }
    }
}

impl Accumulator for Count {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        self.leave_out(rows, &map(&holds(args[0])?, |holds| holds ^ 1));
        Ok(())
    }

    fn part(&mut self, _: Part, kind: Kind, groups: Range<usize>, sizes: &[i64]) -> Result<Vector> {
        self.part_of_sum((Part::Count, kind), &groups, sizes, || {
            (Data::Exact(Vec::new()), Vec::new())
        })
    }

    fn bytes(&self) -> usize {
        self.missing.capacity() * 8
    }
}

/// What Spark does when a sum leaves its type's range.
#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Overflow {
    Wraps,
    /// As it does when it is asked this question about the sum and the value.
    Fails(usize),
    /// Even if later rows would bring it back.
    NullAtOnce,
    /// Only if it is outside at the end.
    NullAtEnd,
}

pub struct Sum {
    /// The greatest sum. The least is its negation for a decimal, and one less for an integer.
    limit: i128,
    overflow: Overflow,
    count: Count,
    sums: Vec<i128>,
    /// At least the sum of all magnitudes so far. Up to the limit, no row needs a check.
    bound: i128,
    /// For the rare group that has overflowed: how often it has wrapped around 128 bits, upwards
    /// less downwards, or just 1 if it is null for good.
    overflows: HashMap<usize, i64>,
    failure: Option<[i128; 2]>,
}

impl Sum {
    pub fn new(limit: i128, overflow: Overflow) -> Self {
        let (count, sums, overflows) = Default::default();
        Self { limit: limit.max(0), overflow, count, sums, bound: 0, overflows, failure: None }
    }

    fn range(&self) -> std::ops::RangeInclusive<i128> {
        -self.limit - i128::from(self.limit % 10 != 9)..=self.limit
    }

    fn add_checked(&mut self, rows: &Rows, numbers: &[i128], flags: &[u8]) {
        let range = self.range();
        let sums = rows.grown(&mut self.sums, 0);
        rows.each(numbers.iter(), flags, |group, &number| {
            let (sum, has_wrapped) = sums[group].overflowing_add(number);
            match self.overflow {
                Overflow::NullAtEnd if has_wrapped => {
                    *self.overflows.entry(group).or_default() += number.signum() as i64;
                }
                _ if !has_wrapped && range.contains(&sum) => {}
                Overflow::Fails(_) => _ = self.failure.get_or_insert([sums[group], number]),
                Overflow::NullAtOnce => _ = self.overflows.insert(group, 1),
                Overflow::NullAtEnd | Overflow::Wraps => {}
            }
            sums[group] = sum;
        });
    }
}

impl Accumulator for Sum {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        let Values { data, flags } = args[0];
        self.count.leave_out(rows, flags);
        let largest = match data {
            Data::Exact(numbers) => 1 << magnitude(numbers),
            other => other.wide()?.iter().map(|number| number.saturating_abs()).max().unwrap_or(0),
        };
        let of_vector = largest.saturating_mul(rows.count as i128);
        self.bound = self.bound.saturating_add(of_vector);
        let limit = if self.overflow == Overflow::Wraps { i128::MAX - 1 } else { self.limit };
        match data {
            Data::Exact(numbers) if self.bound <= limit => {
                let sums = rows.grown(&mut self.sums, 0);
                if rows.ids.is_none() && flags.is_empty() && of_vector <= i64::MAX.into() {
                    sums[0] += i128::from(numbers.iter().sum::<i64>());
                } else {
                    rows.each(numbers.iter(), flags, |group, &number| {
                        sums[group] += i128::from(number)
                    });
                }
            }
            other => self.add_checked(rows, &other.wide()?, flags),
        }
        Ok(())
    }

    fn part(
        &mut self,
        part: Part,
        kind: Kind,
        groups: Range<usize>,
        sizes: &[i64],
    ) -> Result<Vector> {
        self.count.part_of_sum((part, kind), &groups, sizes, || {
            let sums = states_of(&self.sums, &groups);
            let is_null = |(group, sum): (usize, &i128)| {
                u8::from(
                    self.overflows.get(&group).is_some_and(|&times| times != 0)
                        || !self.range().contains(sum),
                )
            };
            let may_be_null = self.overflow != Overflow::Wraps && self.bound > self.limit;
            let nulls = if may_be_null {
                groups.clone().zip(&sums).map(is_null).collect()
            } else {
                Vec::new()
            };
            (Data::Wide(sums), nulls)
        })
    }

    fn bytes(&self) -> usize {
        self.count.bytes() + self.sums.capacity() * 16 + self.overflows.capacity() * 17
    }

    /// Near its limit, it matters which rows are summed together.
    fn ends_with_partition(&self) -> bool {
        self.overflow != Overflow::Wraps && self.bound > self.limit / 16
    }

    fn overflow(&self) -> Option<(usize, [i128; 2])> {
        let Overflow::Fails(question) = self.overflow else { return None };
        Some((question, self.failure?))
    }
}

#[derive(Default)]
pub struct FloatSum {
    count: Count,
    sums: Vec<f64>,
}

impl Accumulator for FloatSum {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        let (numbers, flags) = (args[0].data.floats()?, &args[0].flags);
        self.count.leave_out(rows, flags);
        let sums = rows.grown(&mut self.sums, 0.0);
        // A sum that starts at 0.0 is never -0.0, so adding 0.0 for a null changes nothing.
        let present =
            zip(numbers, args[0].all_flags(), |number, flag| if flag == 0 { number } else { 0.0 });
        match rows.ids {
            None => sums[0] = present.iter().fold(sums[0], |sum, number| sum + number),
            _ => rows.each(present.iter(), &[], |group, number| sums[group] += number),
        }
        Ok(())
    }

    fn part(
        &mut self,
        part: Part,
        kind: Kind,
        groups: Range<usize>,
        sizes: &[i64],
    ) -> Result<Vector> {
        let sums = || (Data::Float(states_of(&self.sums, &groups)), Vec::new());
        self.count.part_of_sum((part, kind), &groups, sizes, sums)
    }

    fn bytes(&self) -> usize {
        self.count.bytes() + self.sums.capacity() * 8
    }

    fn ends_with_partition(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Operator {
    And,
    Or,
    Xor,
}

pub struct Bits {
    operator: Operator,
    count: Count,
    words: Vec<i64>,
}

impl Bits {
    pub fn new(operator: Operator) -> Self {
        Self { operator, count: Count::default(), words: Vec::new() }
    }
}

impl Accumulator for Bits {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        let (numbers, flags) = (args[0].data.longs()?, &args[0].flags);
        self.count.leave_out(rows, flags);
        let words =
            rows.grown(&mut self.words, if self.operator == Operator::And { -1 } else { 0 });
        match self.operator {
            Operator::And => {
                rows.each(numbers.iter(), flags, |group, number| words[group] &= number)
            }
            Operator::Or => {
                rows.each(numbers.iter(), flags, |group, number| words[group] |= number)
            }
            Operator::Xor => {
                rows.each(numbers.iter(), flags, |group, number| words[group] ^= number)
            }
        }
        Ok(())
    }

    fn part(
        &mut self,
        part: Part,
        kind: Kind,
        groups: Range<usize>,
        sizes: &[i64],
    ) -> Result<Vector> {
        let words = || (Data::Exact(states_of(&self.words, &groups)), Vec::new());
        self.count.part_of_sum((part, kind), &groups, sizes, words)
    }

    fn bytes(&self) -> usize {
        self.count.bytes() + self.words.capacity() * 8
    }
}
