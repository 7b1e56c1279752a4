//! Checks a program's types, and works out what running it needs.

use std::sync::Arc;

use super::column::{self, Part};
use super::layout::{Class, Kind, Layout};
use super::lookup::Lookup;
use super::program::{Asked, Output, Program, Step, Value};
use super::values::Values;
use crate::error::{Error, Result};

/// A batch of Spark's default size is one vector, so its dictionaries are looked at once.
const MOST_ROWS: usize = 10_240;
const FEWEST_ROWS: usize = 8;
/// What a vector's numbers may take together, and what the text that it computes may.
const NUMBER_BYTES: usize = 2 << 20;
const TEXT_BYTES: usize = 2 << 20;
const FEWEST_TEXT_BYTES: usize = 16 << 10;

/// A program that is known to be sound.
pub struct Checked {
    pub program: Program,
    pub tables: Vec<Arc<Lookup>>,
    /// For each value, the step that makes it.
    makers: Vec<usize>,
    pub constants: Vec<Option<Arc<Values>>>,
    /// For each step, the values that nothing after it needs.
    pub last_uses: Vec<Vec<Value>>,
    /// The most rows of a vector.
    pub vector_rows: usize,
    /// The most bytes of a computed vector of text, unless it has only one row.
    pub text_bytes: usize,
    /// The first step that repeats rows, or else the count of steps.
    pub first_repeat: usize,
}

impl Checked {
    pub fn parse(text: &[u8], tables: Vec<Arc<Lookup>>) -> Result<Self> {
        let program: Program =
            serde_json::from_slice(text).map_err(|error| Error::Program(error.to_string()))?;
        if !program.fields.iter().all(Layout::is_sound) || program.statistics > u32::MAX as usize {
            return Err(Error::Program("a field's layout is not sound".into()));
        }
        let mut checked = Self {
            makers: vec![usize::MAX; program.kinds.len()],
            constants: vec![None; program.kinds.len()],
            last_uses: vec![Vec::new(); program.steps.len()],
            vector_rows: MOST_ROWS,
            text_bytes: TEXT_BYTES,
            first_repeat: program
                .steps
                .iter()
                .take_while(|step| !matches!(step, Step::Repeat { .. } | Step::Replay { .. }))
                .count(),
            program,
            tables,
        };
        for index in 0..checked.program.steps.len() {
            if !checked.take_step(index).unwrap_or(false) {
                return Err(Error::Program(format!("the types of step {index} do not agree")));
            }
        }
        if !checked.output_is_sound().unwrap_or(false) {
            return Err(Error::Program("the types of its output do not agree".into()));
        }
        checked.size_vectors();
        Ok(checked)
    }

    pub fn maker(&self, value: Value) -> &Step {
        &self.program.steps[self.makers[value]]
    }

    pub fn kinds_of(&self, values: &[Value]) -> Vec<Kind> {
        values.iter().map(|&value| self.program.kinds[value]).collect()
    }

    /// The field that a value is, if it can go to the output as it is stored. Repeating a nested
    /// one would copy its items.
    pub fn field_of(&self, value: Value) -> Option<&Layout> {
        match self.maker(value) {
            Step::Column { path, part: Part::Value, item: None, .. } if path.len() == 1 => {
                let field = &self.program.fields[path[0]];
                (self.first_repeat == self.program.steps.len() || !field.kind.is_nested())
                    .then_some(field)
            }
            _ => None,
        }
    }

    fn are_made(&self, values: &[Value]) -> bool {
        values.iter().all(|&value| self.makers.get(value).is_some_and(|&step| step != usize::MAX))
    }

    fn take_step(&mut self, index: usize) -> Result<bool> {
        let Program { steps, kinds, fields, .. } = &self.program;
        let step = &steps[index];
        if !self.are_made(&step.operands()) {
            return Ok(false);
        }
        for &result in step.results() {
            if self.makers.get(result) != Some(&usize::MAX) {
                return Ok(false);
            }
            kinds[result].class()?;
            self.makers[result] = index;
        }
        let class = |value: &Value| kinds[*value].class();
        Ok(match step {
            Step::Column { to, path, part, item } => {
                let levels = column::levels(fields, path)?;
                let Some((level, outer)) = levels.split_last() else { return Ok(false) };
                let needs_item = outer.iter().any(|level| level.kind.has_items());
                let item_class = item.as_ref().map(class).transpose()?;
                part.kind(level)? == kinds[*to] && item_class == needs_item.then_some(Class::Exact)
            }
            Step::Find { to, path, item, wanted } => {
                let levels = column::levels(fields, path)?;
                let Some((level, outer)) = levels.split_last() else { return Ok(false) };
                let arrays = outer.iter().filter(|level| level.kind.has_items()).count();
                let item_class = item.as_ref().map(class).transpose()?;
                arrays > 0
                    && item_class == (arrays > 1).then_some(Class::Exact)
                    && self.constants[*wanted].is_some()
                    && [class(to)?, class(wanted)?]
                        == [Class::Exact, level.kind.when_read().class()?]
            }
            Step::Constant { to, literal } => {
                self.constants[*to] = Some(Arc::new(literal.values(kinds[*to])?));
                true
            }
            Step::Call { to, function, args } => {
                function.fits(&args.iter().map(class).collect::<Result<Vec<_>>>()?, class(to)?)
            }
            Step::Ask(ask) => match (ask.rows, &ask.to[..]) {
                (Asked::Every, results) => !results.is_empty(),
                (Asked::UnusualIn(value), [to]) => class(&value)? == class(to)?,
                (Asked::Where(guard), [_]) => class(&guard)? == Class::Boolean,
                _ => false,
            },
            Step::Filter(condition) => class(condition)? == Class::Boolean,
            Step::Repeat { to, count, .. } => [class(to)?, class(count)?] == [Class::Exact; 2],
            Step::Replay { to, count } => class(to)? == Class::Exact && *count > 0,
            Step::MetBefore { to, number, condition } => {
                [class(to)?, class(number)?, class(condition)?]
                    == [Class::Boolean, Class::Exact, Class::Boolean]
            }
            Step::Probe { to, table, keys } => {
                let takes_keys = |table: &Arc<Lookup>| {
                    table.key_kinds() == self.kinds_of(keys) && !keys.is_empty()
                };
                self.tables.get(*table).is_some_and(takes_keys)
                    && [class(&to[0])?, class(&to[1])?] == [Class::Exact; 2]
            }
            Step::Fetch { to, table, column, row } => {
                let kind = self.tables.get(*table).and_then(|table| table.column_kind(*column));
                kind == Some(kinds[*to]) && class(row)? == Class::Exact
            }
        })
    }

    fn output_is_sound(&self) -> Result<bool> {
        Ok(self.are_made(&self.program.output.operands())
            && match &self.program.output {
                Output::Rows(_) => true,
                Output::Top(top) => top.limit > 0,
                Output::Aggregate(aggregate) => aggregate.is_sound(&self.program.kinds)?,
            })
    }

    /// Finds each value's last use, and sizes vectors by how many values are alive at once.
    fn size_vectors(&mut self) {
        let Program { steps, kinds, output, .. } = &self.program;
        let mut last = self.makers.clone();
        let operands = steps.iter().map(Step::operands).chain([output.operands()]);
        for (index, operands) in operands.enumerate() {
            for mut value in operands {
                last[value] = index;
                // A column is read again after each filter, so it keeps the places of its items.
                while let Step::Column { item: Some(item), .. } = self.maker(value) {
                    (value, last[*item]) = (*item, index);
                }
            }
        }
        for (value, &index) in last.iter().enumerate().filter(|(_, index)| **index < steps.len()) {
            self.last_uses[index].push(value);
        }
        let weights = |value: &Value| match (self.maker(*value), kinds[*value]) {
            (Step::Constant { .. }, _) => (0, 0),
            (Step::Column { .. } | Step::Fetch { .. }, Kind::Text) => (5, 0),
            (_, Kind::Text) => (9, 1),
            (_, Kind::Booleans) => (2, 0),
            (_, Kind::Wide) => (17, 0),
            _ => (9, 0),
        };
        let (mut row_bytes, mut texts, mut most_row_bytes, mut most_texts) = (0, 0, 1, 1);
        for (step, ended) in steps.iter().zip(&self.last_uses) {
            for (bytes, count) in step.results().iter().map(weights) {
                (row_bytes, texts) = (row_bytes + bytes, texts + count);
            }
            (most_row_bytes, most_texts) = (most_row_bytes.max(row_bytes), most_texts.max(texts));
            for (bytes, count) in ended.iter().map(weights) {
                (row_bytes, texts) = (row_bytes - bytes, texts - count);
            }
        }
        // Each row may start a group, and memory is looked at only between vectors.
        if let Output::Aggregate(aggregate) = output {
            most_row_bytes = most_row_bytes.max(aggregate.group_bytes() / 2);
        }
        self.vector_rows = (NUMBER_BYTES / most_row_bytes).clamp(FEWEST_ROWS, MOST_ROWS);
        self.text_bytes = (TEXT_BYTES / most_texts).max(FEWEST_TEXT_BYTES);
    }
}
