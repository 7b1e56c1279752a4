//! The partial half of an aggregate, whose rows are those that Spark's own would give its final half.

use std::rc::Rc;

use super::accumulators::{Accumulator, Function, Rows};
use super::evaluator::Evaluator;
use super::groups::Groups;
use super::layout::Kind;
use super::node::NodeId;
use super::program::Aggregate;
use super::statistics::Statistics;
use super::values::{MISTYPED, Values};
use super::vector::Vector;
use crate::error::Result;

const GROUPS_AT_ONCE: usize = 4096;

pub struct Aggregation {
    groups: Groups,
    /// Of each group. Without keys there is always one.
    rows: Vec<i64>,
    accumulators: Vec<Accumulator>,
    emitted: usize,
}

impl Aggregation {
    pub fn new(plan: &Aggregate) -> Self {
        Self {
            groups: Groups::new(plan.keys.iter().map(|key| key.1)),
            rows: vec![0; usize::from(plan.keys.is_empty())],
            accumulators: plan
                .functions
                .iter()
                .map(|(function, _)| Accumulator::new(*function))
                .collect(),
            emitted: 0,
        }
    }

    pub fn bytes(&self) -> usize {
        self.groups.bytes()
            + self.rows.capacity() * 8
            + self.accumulators.iter().map(Accumulator::bytes).sum::<usize>()
    }

    /// Adds the selected rows, or else, if some are unusual, none of them.
    pub fn add(&mut self, plan: &Aggregate, evaluator: &mut Evaluator) -> Result<bool> {
        let count = evaluator.selection().len();
        let has_columns =
            plan.functions.iter().any(|(_, input)| evaluator.program.field_of(*input).is_some());
        let is_whole = plan.keys.is_empty() && has_columns && evaluator.selection().rows.is_none();
        let statistics = is_whole
            .then(|| Statistics::read(evaluator.batch, evaluator.program.statistics))
            .transpose()?;
        let mut inputs = Vec::new();
        for (&(function, input), accumulator) in plan.functions.iter().zip(&mut self.accumulators) {
            let known = statistics
                .as_ref()
                .map(|statistics| summary(function, input, evaluator, statistics))
                .transpose()?;
            let (values, nulls) = match known.flatten() {
                Some((values, nulls)) => (Some(Rc::new(values)), nulls),
                None => (evaluator.sure(input)?, 0),
            };
            match values {
                Some(values) if accumulator.reserve(&values)? => inputs.push((values, nulls)),
                _ => return Ok(false),
            }
        }
        let keys = plan
            .keys
            .iter()
            .map(|key| evaluator.sure(key.0))
            .collect::<Result<Option<Vec<_>>>>()?;
        let Some(keys) = keys else { return Ok(false) };

        let groups;
        let rows = if keys.is_empty() {
            self.rows[0] += count as i64;
            Rows::AllInOne
        } else {
            groups = self.groups.assign(&keys.iter().map(Rc::as_ref).collect::<Vec<_>>(), count)?;
            self.rows.resize(self.groups.len(), 0);
            if !inputs.is_empty() {
                groups.iter().for_each(|&group| self.rows[group as usize] += 1);
            }
            Rows::In(&groups)
        };
        for ((values, nulls), accumulator) in inputs.iter().zip(&mut self.accumulators) {
            accumulator.add(rows, self.rows.len(), values)?;
            if *nulls > 0 {
                accumulator.add_missing(*nulls);
            }
        }
        Ok(true)
    }

    /// The rows of the next few groups. After the last, it starts again with none.
    pub fn emit(&mut self, plan: &Aggregate) -> Result<Option<Vector>> {
        let groups = self.emitted..self.rows.len().min(self.emitted + GROUPS_AT_ONCE);
        self.emitted = groups.end;
        if groups.is_empty() {
            *self = Self::new(plan);
            return Ok(None);
        }
        let keys =
            if plan.keys.is_empty() { Vec::new() } else { self.groups.keys(groups.clone())? };
        let mut fields = plan
            .keys
            .iter()
            .zip(keys)
            .map(|(key, values)| Vector::of_values(key.1, values))
            .collect::<Result<Vec<_>>>()?;
        for &(function, part, kind) in &plan.buffer {
            let accumulator = self.accumulators.get(function).ok_or(MISTYPED)?;
            fields.push(Vector::of_values(
                kind,
                accumulator.part(part, kind, groups.clone(), &self.rows[groups.clone()])?,
            )?);
        }
        Ok(Some(Vector::of_fields(fields, groups.len())))
    }
}

/// What stands for a whole batch of a plain column, and its count of nulls, so that it need not be decoded.
fn summary(
    function: Function,
    input: NodeId,
    evaluator: &Evaluator,
    statistics: &Statistics,
) -> Result<Option<(Values, i64)>> {
    let Some(field) = evaluator.program.field_of(input) else { return Ok(None) };
    let [nulls, least, most] = statistics.of(field.ordinal)?;
    let is_integer = matches!(
        field.layout.kind,
        Kind::Bytes | Kind::Shorts | Kind::Ints | Kind::WidenedInts | Kind::Longs
    );
    let extremes = match function {
        Function::Extreme { .. } if is_integer && nulls < evaluator.batch.rows as i64 => {
            vec![least, most]
        }
        Function::Count => Vec::new(),
        _ => return Ok(None),
    };
    Ok(Some((Values::exact(extremes, Vec::new()), nulls)))
}
