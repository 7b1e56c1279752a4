//! Tells from a batch's statistics that no row of it can pass a filter.

use std::cmp::Ordering;

use serde::Deserialize;

use super::batch::Batch;
use super::statistics::{KEY_BYTES, Statistics, key_of};
use super::values::{Bytes, Literal, MISTYPED, ordered};
use crate::error::Result;

/// A condition on top-level columns, each of which is known by its place in the table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    IsNull(usize),
    IsNotNull(usize),
    Above {
        column: usize,
        bound: Literal,
        or_equal: bool,
    },
    Below {
        column: usize,
        bound: Literal,
        or_equal: bool,
    },
    /// The values are in ascending order.
    Among {
        column: usize,
        values: Vec<Literal>,
    },
    StartsWith {
        column: usize,
        prefix: Bytes,
    },
}

impl Test {
    /// Whether some row could pass. Where the statistics cannot tell, one could.
    pub fn may_pass(&self, batch: &Batch, statistics: &mut Statistics) -> Result<bool> {
        let has_values = |column: usize| {
            Ok::<_, crate::error::Error>(statistics.of(column)?[0] != batch.rows as i64)
        };
        Ok(match self {
            Self::All(tests) | Self::Any(tests) => {
                let decisive = matches!(self, Self::Any(_));
                for test in tests {
                    if test.may_pass(batch, statistics)? == decisive {
                        return Ok(decisive);
                    }
                }
                !decisive
            }
            &Self::IsNull(column) => statistics.of(column)?[0] != 0,
            &Self::IsNotNull(column) => has_values(column)?,
            &Self::Above { column, ref bound, or_equal } => {
                has_values(column)?
                    && Extremes::of(column, batch, statistics).pass(
                        bound,
                        Ordering::Greater,
                        or_equal,
                    )?
            }
            &Self::Below { column, ref bound, or_equal } => {
                has_values(column)?
                    && Extremes::of(column, batch, statistics).pass(
                        bound,
                        Ordering::Less,
                        or_equal,
                    )?
            }
            &Self::Among { column, ref values } => {
                has_values(column)? && Extremes::of(column, batch, statistics).hold_any(values)?
            }
            &Self::StartsWith { column, ref prefix } => {
                has_values(column)? && {
                    let (start, [least, most]) =
                        (key_of(prefix.as_ref()), statistics.keys(batch, column)?);
                    least[..least.len().min(start.len())] <= *start && most >= start
                }
            }
        })
    }
}

/// The least and the greatest value of one column.
struct Extremes<'a> {
    column: usize,
    batch: &'a Batch,
    statistics: &'a mut Statistics,
}

impl<'a> Extremes<'a> {
    fn of(column: usize, batch: &'a Batch, statistics: &'a mut Statistics) -> Self {
        Self { column, batch, statistics }
    }

    /// Whether some value may lie on that side of the bound.
    fn pass(&mut self, bound: &Literal, side: Ordering, or_equal: bool) -> Result<bool> {
        let end = usize::from(side == Ordering::Greater);
        let passes = |order: Ordering, or_equal: bool| order == side || order.is_eq() && or_equal;
        let number = match bound {
            Literal::Null => return Ok(false),
            Literal::Text(text) => {
                // Only the start of a long string is kept, so an equal start tells nothing.
                let (text, key) =
                    (text.as_ref(), self.statistics.keys(self.batch, self.column)?[end]);
                return Ok(passes(key.cmp(key_of(text)), or_equal || text.len() >= KEY_BYTES));
            }
            &Literal::Boolean(flag) => flag.into(),
            &Literal::Exact(number) => number,
            Literal::Float(number) => ordered(number.parse().map_err(|_| MISTYPED)?).into(),
        };
        Ok(match self.statistics.of(self.column)? {
            [_, i64::MIN, i64::MAX] => true,
            [_, ends @ ..] => passes(i128::from(ends[end]).cmp(&number), or_equal),
        })
    }

    /// A binary search for the first value that is not below the least.
    fn hold_any(&mut self, values: &[Literal]) -> Result<bool> {
        let (mut low, mut high) = (0, values.len());
        while low < high {
            let middle = low.midpoint(high);
            if self.pass(&values[middle], Ordering::Less, true)? {
                high = middle
            } else {
                low = middle + 1
            }
        }
        values.get(low).map_or(Ok(false), |value| self.pass(value, Ordering::Greater, true))
    }
}
