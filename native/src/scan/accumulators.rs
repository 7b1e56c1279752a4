//! The running state of one aggregate function, for every group. Rows are added in their order.

use std::ops::Range;
use std::sync::Arc;

use super::layout::Kind;
use super::values::{Data, MISTYPED, Text, Values, magnitude, map, ordered, range};
use crate::codec::Entries;
use crate::error::Result;

#[derive(Clone, Copy)]
pub enum Function {
    Count,
    /// Only for as long as no sum, in any order, could pass the limit.
    Sum {
        limit: i128,
    },
    WrappingSum,
    FloatSum,
    /// Of equal values it keeps the first, which tells -0.0 from 0.0.
    Extreme {
        greatest: bool,
    },
    Moments,
}

/// What a field of Spark's buffer holds.
#[derive(Clone, Copy)]
pub enum Part {
    ValueOrNull,
    ValueOrZero,
    Count,
    IsEmpty,
    FloatCount,
    Mean,
    Squares,
}

impl Part {
    pub const ALL: [Self; 7] = {
        use Part::*;
        [ValueOrNull, ValueOrZero, Count, IsEmpty, FloatCount, Mean, Squares]
    };
}

/// The group of each row.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    AllInOne,
    In(&'a [u32]),
}

/// Each function uses the few of these that it needs, and the rest stay empty.
pub struct Accumulator {
    function: Function,
    /// The nulls, which are rarer to count than the values.
    missing: Vec<i64>,
    exact: Vec<i128>,
    floats: Vec<f64>,
    text: Vec<Option<Vec<u8>>>,
    /// The count, the mean, and the sum of squared distances from it.
    moments: Vec<[f64; 3]>,
    text_bytes: usize,
    /// At least the sum of all magnitudes so far.
    reach: i128,
}

#[inline(always)]
fn each<T: Copy>(rows: Rows, values: &[T], flags: &[u8], mut add: impl FnMut(usize, T)) {
    match (rows, flags) {
        (Rows::AllInOne, []) => values.iter().for_each(|&value| add(0, value)),
        (Rows::In(groups), []) => {
            groups.iter().zip(values).for_each(|(&group, &value)| add(group as usize, value))
        }
        (Rows::AllInOne, _) => values
            .iter()
            .zip(flags)
            .filter(|(_, flag)| **flag == 0)
            .for_each(|(&value, _)| add(0, value)),
        (Rows::In(groups), _) => {
            let present = groups.iter().zip(values).zip(flags).filter(|(_, flag)| **flag == 0);
            present.for_each(|((&group, &value), _)| add(group as usize, value));
        }
    }
}

fn grown<T: Clone>(states: &mut Vec<T>, groups: usize, initial: T) -> &mut [T] {
    states.resize(groups, initial);
    states
}

impl Accumulator {
    pub fn new(function: Function) -> Self {
        let (missing, exact, floats, text, moments) = Default::default();
        Self { function, missing, exact, floats, text, moments, text_bytes: 0, reach: 0 }
    }

    pub fn bytes(&self) -> usize {
        (self.missing.capacity() + self.floats.capacity()) * 8
            + self.exact.capacity() * 16
            + (self.text.capacity() + self.moments.capacity()) * 24
            + self.text_bytes
    }

    /// Whether adding these values is sure not to overflow.
    pub fn reserve(&mut self, values: &Values) -> Result<bool> {
        let Function::Sum { limit } = self.function else { return Ok(true) };
        let largest = match &values.data {
            Data::Exact(numbers) => 1 << magnitude(numbers),
            other => other.wide()?.iter().map(|number| number.saturating_abs()).max().unwrap_or(0),
        };
        self.reach = self.reach.saturating_add(largest.saturating_mul(values.data.len() as i128));
        Ok(self.reach <= limit)
    }

    /// Counts nulls that were not among the values given, which only an aggregate with no key may do.
    pub fn add_missing(&mut self, count: i64) {
        grown(&mut self.missing, 1, 0)[0] += count;
    }

    pub fn add(&mut self, rows: Rows, groups: usize, values: &Values) -> Result<()> {
        let flags = &values.flags[..];
        if !flags.is_empty() {
            let missing = grown(&mut self.missing, groups, 0);
            each(rows, flags, &[], |group, flag| missing[group] += i64::from(flag));
        }
        let is_plain = matches!(rows, Rows::AllInOne) && flags.is_empty();
        match (self.function, &values.data) {
            (Function::Count, _) => {}
            (Function::Sum { .. } | Function::WrappingSum, data) => {
                let sums = grown(&mut self.exact, groups, 0);
                match data {
                    Data::Exact(numbers)
                        if is_plain
                            && numbers.len() < 1 << 63u32.saturating_sub(magnitude(numbers)) =>
                    {
                        sums[0] += i128::from(numbers.iter().sum::<i64>());
                    }
                    Data::Exact(numbers) => each(rows, numbers, flags, |group, number| {
                        sums[group] += i128::from(number)
                    }),
                    other => {
                        each(rows, &other.wide()?, flags, |group, number| sums[group] += number)
                    }
                }
            }
            (Function::FloatSum, Data::Float(numbers)) => {
                let sums = grown(&mut self.floats, groups, 0.0);
                each(rows, numbers, flags, |group, number| sums[group] += number);
            }
            (Function::Moments, Data::Float(numbers)) => {
                let moments = grown(&mut self.moments, groups, [0.0; 3]);
                each(rows, numbers, flags, |group, number| {
                    let [count, mean, squares] = moments[group];
                    let (distance, count) = (number - mean, count + 1.0);
                    let step = distance / count;
                    moments[group] = [count, mean + step, squares + distance * (distance - step)];
                });
            }
            (Function::Extreme { greatest }, data) => {
                self.add_extremes(rows, groups, data, flags, greatest)?
            }
            _ => return Err(MISTYPED),
        }
        Ok(())
    }

    /// A least number is kept as the greatest of the complements.
    fn add_extremes(
        &mut self,
        rows: Rows,
        groups: usize,
        data: &Data,
        flags: &[u8],
        greatest: bool,
    ) -> Result<()> {
        let flip = if greatest { 0 } else { -1 };
        if let Data::Text(text) = data {
            let (best, strings, bytes) =
                (grown(&mut self.text, groups, None), text.entries.strings(), &mut self.text_bytes);
            // An entry that a group has just met cannot change it.
            let mut last_group = vec![usize::MAX; strings.entries()];
            each(rows, &text.codes, flags, |group, code| {
                if std::mem::replace(&mut last_group[code as usize], group) != group {
                    let text = strings.entry(code as usize);
                    if best[group]
                        .as_deref()
                        .is_none_or(|best| if greatest { text > best } else { text < best })
                    {
                        *bytes += text.len() + 16;
                        *bytes -=
                            best[group].replace(text.to_vec()).map_or(0, |old| old.len() + 16);
                    }
                }
            });
            return Ok(());
        }
        let best = grown(&mut self.exact, groups, i128::MIN);
        match data {
            Data::Exact(numbers)
                if matches!((rows, flags), (Rows::AllInOne, [])) && !numbers.is_empty() =>
            {
                best[0] = best[0].max(range(numbers, |number| number ^ flip).1.into());
            }
            Data::Exact(numbers) => each(rows, numbers, flags, |group, number| {
                best[group] = best[group].max((number ^ flip).into())
            }),
            Data::Float(numbers) => {
                let floats = grown(&mut self.floats, groups, 0.0);
                each(rows, numbers, flags, |group, number| {
                    let key = i128::from(ordered(number) ^ flip);
                    if key > best[group] {
                        (best[group], floats[group]) = (key, number);
                    }
                });
            }
            other => each(rows, &other.wide()?, flags, |group, number| {
                best[group] = best[group].max(number ^ i128::from(flip))
            }),
        }
        Ok(())
    }

    /// `rows` has the number of rows in each of those groups.
    pub fn part(
        &self,
        part: Part,
        kind: Kind,
        groups: Range<usize>,
        rows: &[i64],
    ) -> Result<Values> {
        fn of<T: Copy + Default>(states: &[T], groups: &Range<usize>) -> Vec<T> {
            groups.clone().map(|group| states.get(group).copied().unwrap_or_default()).collect()
        }
        let counts: Vec<i64> = rows
            .iter()
            .zip(of(&self.missing, &groups))
            .map(|(rows, missing)| rows - missing)
            .collect();
        let moment =
            |index: usize| Data::Float(map(&of(&self.moments, &groups), |moments| moments[index]));
        let data = match (part, kind) {
            (Part::Count, _) => return Ok(Values::exact(counts, Vec::new())),
            (Part::IsEmpty, _) => Data::Exact(map(&counts, |count| i64::from(count == 0))),
            (Part::FloatCount, _) => moment(0),
            (Part::Mean, _) => moment(1),
            (Part::Squares, _) => moment(2),
            (_, Kind::Floats | Kind::Doubles) => Data::Float(of(&self.floats, &groups)),
            (_, Kind::Text) => {
                let mut entries = Entries::default();
                groups.clone().try_for_each(|group| {
                    entries
                        .push(self.text.get(group).and_then(Option::as_deref).unwrap_or_default())
                })?;
                Data::Text(Text {
                    entries: Arc::new(entries),
                    codes: (0..groups.len() as i32).collect(),
                })
            }
            _ => {
                let flip = if matches!(self.function, Function::Extreme { greatest: false }) {
                    -1
                } else {
                    0
                };
                let numbers = map(&of(&self.exact, &groups), |number| number ^ flip);
                if kind == Kind::Wide {
                    Data::Wide(numbers)
                } else {
                    Data::Exact(map(&numbers, |number| number as i64))
                }
            }
        };
        let flags = if matches!(part, Part::ValueOrNull) {
            map(&counts, |count| u8::from(count == 0))
        } else {
            Vec::new()
        };
        Ok(Values { data, flags })
    }
}
