//! A vector of rows on its way through a program's steps.

use std::sync::Arc;

use super::batch::{Batch, Selection};
use super::check::Checked;
use super::column;
use super::program::{Step, Value};
use super::values::{MISTYPED, Values};
use super::vector::Vector;
use crate::error::Result;

#[derive(Clone)]
pub struct Chunk {
    /// The step that it has come to.
    pub step: usize,
    /// How far a step that gives several chunks has come: a row, and the copies of it so far.
    pub cursor: (usize, usize),
    /// Which of a `Replay`'s copies it is.
    pub replay: usize,
    /// Of the batch.
    pub rows: Selection,
    values: Vec<Option<Arc<Values>>>,
}

impl Chunk {
    pub fn new(program: &Checked, rows: Selection) -> Self {
        Self { step: 0, cursor: (0, 0), replay: 0, rows, values: program.constants.clone() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn set(&mut self, value: Value, values: Arc<Values>) {
        self.values[value] = Some(values);
    }

    pub fn get(
        &mut self,
        value: Value,
        program: &Checked,
        batch: &mut Batch,
    ) -> Result<Arc<Values>> {
        if let Some(known) = &self.values[value] {
            return Ok(known.clone());
        }
        let Step::Column { path, part, item, .. } = program.maker(value) else {
            return Err(MISTYPED);
        };
        let items = item.map(|item| self.get(item, program, batch)).transpose()?;
        let levels = column::levels(&program.program.fields, path)?;
        let read = Arc::new(column::read(batch, &levels, *part, &self.rows, items.as_deref())?);
        self.set(value, read.clone());
        Ok(read)
    }

    pub fn get_all(
        &mut self,
        values: &[Value],
        program: &Checked,
        batch: &mut Batch,
    ) -> Result<Vec<Arc<Values>>> {
        values.iter().map(|&value| self.get(value, program, batch)).collect()
    }

    /// A value in the form that goes to the output.
    pub fn vector(&mut self, value: Value, program: &Checked, batch: &mut Batch) -> Result<Vector> {
        match program.field_of(value) {
            Some(field) => Vector::load(batch, field, &self.rows),
            None => {
                let values = self.get(value, program, batch)?;
                Vector::of_values(program.program.kinds[value], &values, self.len())
            }
        }
    }

    /// Its rows, with these values for their fields.
    pub fn fields(
        &mut self,
        values: &[Value],
        program: &Checked,
        batch: &mut Batch,
    ) -> Result<Vector> {
        let fields = values.iter().map(|&value| self.vector(value, program, batch));
        Ok(Vector::of_fields(fields.collect::<Result<_>>()?, self.len()))
    }

    /// Goes on to the next step, and drops the values that only this one needed.
    pub fn advance(&mut self, program: &Checked) {
        for &value in &program.last_uses[self.step] {
            self.values[value] = None;
        }
        (self.step, self.cursor) = (self.step + 1, (0, 0));
    }

    /// The rows at these places. Columns are not copied, since they may never be needed again.
    pub fn gather(&self, places: Vec<u32>, program: &Checked) -> Self {
        let gathered = |(value, values): (Value, &Option<Arc<Values>>)| match values {
            Some(constant) if constant.len() == 1 => Some(constant.clone()),
            Some(_) if matches!(program.maker(value), Step::Column { .. }) => None,
            _ => values.as_ref().map(|values| Arc::new(values.gather(&places))),
        };
        let values = self.values.iter().enumerate().map(gathered).collect();
        Self { cursor: (0, 0), rows: self.rows.gather(places), values, ..*self }
    }

    /// Keeps the first `count` rows, and returns the rest.
    pub fn split_off(&mut self, count: usize, program: &Checked) -> Self {
        let rest = self.gather((count as u32..self.len() as u32).collect(), program);
        *self = self.gather((0..count as u32).collect(), program);
        rest
    }
}
