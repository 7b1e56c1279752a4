//! Tells from a batch's statistics that no row of it can meet a condition.

use super::batch::Batch;
use super::layout::{Field, Kind};
use super::node::{Comparison, Literal, Node, NodeId};
use super::program::Program;
use super::sets::Set;
use super::statistics::{KEY_BYTES, Statistics, key_of};
use super::values::ordered;
use crate::error::Result;

pub struct Skipper<'a> {
    pub program: &'a Program,
    pub batch: &'a mut Batch,
    pub statistics: &'a mut Statistics,
}

impl Program {
    /// The top-level column that a node reads as it is.
    pub fn field_of(&self, id: NodeId) -> Option<&Field> {
        match &self.nodes[id] {
            Node::Column(path) | Node::Presence(path) if path.len() == 1 => {
                self.fields.get(path[0])
            }
            _ => None,
        }
    }
}

impl Skipper<'_> {
    /// Whether the condition could be `outcome` for some row. Where unsure, it could.
    pub fn may_be(&mut self, id: NodeId, outcome: bool) -> Result<bool> {
        let nodes = &self.program.nodes;
        Ok(match nodes[id] {
            Node::Not(inner) => self.may_be(inner, !outcome)?,
            Node::Connect { left, right, decisive } if decisive == outcome => {
                self.may_be(left, outcome)? || self.may_be(right, outcome)?
            }
            Node::Connect { left, right, .. } => {
                self.may_be(left, outcome)? && self.may_be(right, outcome)?
            }
            Node::IsNull(value) => match self.program.field_of(value) {
                Some(field) => {
                    self.statistics.of(field.ordinal)?[0]
                        != if outcome { 0 } else { self.batch.rows as i64 }
                }
                None => true,
            },
            Node::Literal(Literal::Exact(value)) => (value != 0) == outcome,
            Node::Null(_) => false,
            Node::Column(_) => self.reaches(id, &Literal::Exact(outcome.into()), outcome, true)?,
            Node::Compare(how, left, right) => match (&nodes[left], &nodes[right]) {
                (_, Node::Literal(literal)) => self.compares(how, left, literal, false, outcome)?,
                (Node::Literal(literal), _) => self.compares(how, right, literal, true, outcome)?,
                _ => true,
            },
            Node::In(value, Set::Numbers { ref sorted, .. }) if outcome => {
                self.numbers(value)?.is_none_or(|(least, most)| {
                    sorted
                        .get(sorted.partition_point(|&number| i128::from(number) < least))
                        .is_some_and(|&number| i128::from(number) <= most)
                })
            }
            Node::In(value, Set::Text(ref set)) if outcome => self
                .text(value, |[least, most]| {
                    set.iter().any(|text| (least..=most).contains(&key_of(text)))
                })?,
            Node::Like(value, ref pattern) if outcome => {
                let start = key_of(pattern.prefix());
                self.text(value, |[least, most]| {
                    least[..least.len().min(start.len())] <= *start && most >= start
                })?
            }
            _ => true,
        })
    }

    /// `above` says that the column stands on the right.
    fn compares(
        &mut self,
        how: Comparison,
        column: NodeId,
        literal: &Literal,
        above: bool,
        outcome: bool,
    ) -> Result<bool> {
        Ok(match how {
            Comparison::Equal if outcome => {
                self.reaches(column, literal, true, true)?
                    && self.reaches(column, literal, false, true)?
            }
            Comparison::Equal => {
                self.reaches(column, literal, true, false)?
                    || self.reaches(column, literal, false, false)?
            }
            _ => self.reaches(
                column,
                literal,
                above == outcome,
                (how == Comparison::LessOrEqual) == outcome,
            )?,
        })
    }

    /// Whether some value may lie above or below the literal, or else on it.
    fn reaches(
        &mut self,
        column: NodeId,
        literal: &Literal,
        above: bool,
        or_equal: bool,
    ) -> Result<bool> {
        let passes = |order: std::cmp::Ordering, or_equal| {
            if order.is_eq() { or_equal } else { order.is_gt() == above }
        };
        let number = match *literal {
            Literal::Exact(number) => number,
            Literal::Float(number) => ordered(number).into(),
            Literal::Text(ref text) => {
                let or_equal = or_equal || text.len() >= KEY_BYTES;
                return self.text(column, |keys| {
                    passes(keys[usize::from(above)].cmp(key_of(text)), or_equal)
                });
            }
        };
        Ok(self.numbers(column)?.is_none_or(|(least, most)| {
            least <= most && passes(if above { most } else { least }.cmp(&number), or_equal)
        }))
    }

    /// They cross if all are null.
    fn numbers(&mut self, column: NodeId) -> Result<Option<(i128, i128)>> {
        let Some(field) = self.program.field_of(column) else { return Ok(None) };
        Ok(match self.statistics.of(field.ordinal)? {
            [nulls, ..] if nulls == self.batch.rows as i64 => Some((1, 0)),
            [_, i64::MIN, i64::MAX] => None,
            [_, least, most] => Some((least.into(), most.into())),
        })
    }

    fn text(&mut self, column: NodeId, test: impl Fn([&[u8]; 2]) -> bool) -> Result<bool> {
        match self.program.field_of(column).filter(|field| field.layout.kind == Kind::Text) {
            Some(field) => Ok(self.statistics.of(field.ordinal)?[0] != self.batch.rows as i64
                && test(self.statistics.keys(self.batch, field.ordinal)?)),
            None => Ok(true),
        }
    }
}
