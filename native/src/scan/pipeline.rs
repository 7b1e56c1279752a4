//! Runs a program's steps on the rows of a batch, a vector at a time and in their order.
//!
//! A step that cannot take all of a vector's rows within its limits takes the first few. The rest
//! wait on a stack until those have passed through every later step.

use std::iter::repeat_n;
use std::sync::Arc;

use hashbrown::HashMap;

use super::ask::{Asker, Host};
use super::batch::{Batch, Selection};
use super::check::Checked;
use super::chunk::Chunk;
use super::column;
use super::functions::{self, Call, Function};
use super::program::{Ask, Step, Value};
use super::values::{NULL, Values, at, count_ones, places_of_ones, range, zip};
use crate::codec::MAX_ARRAY;
use crate::error::{Error, Result};

pub struct Pipeline {
    pub batch: Batch,
    /// The batch's rows from this one on have not started.
    next_row: usize,
    /// The last is the first in the order of rows.
    waiting: Vec<Chunk>,
    /// By their step.
    askers: HashMap<usize, Asker>,
    /// For each `MetBefore`, whether a copy of the last row has met its condition so far.
    has_met: HashMap<usize, bool>,
    /// Whether Spark has failed on a row. The rows before it still go on, since an error of theirs
    /// comes first, and a limit may want no others.
    pub has_failed: bool,
    /// How many rows the filters before the first explode have dropped.
    pub dropped: usize,
}

impl Pipeline {
    pub fn new(batch: Batch) -> Self {
        let (waiting, askers, has_met) = Default::default();
        Self { batch, next_row: 0, waiting, askers, has_met, has_failed: false, dropped: 0 }
    }

    pub fn start(&mut self, batch: Batch) {
        (self.batch, self.next_row) = (batch, 0);
        self.waiting.clear();
    }

    /// Takes back rows that were too large for the output to take at once.
    pub fn halve(&mut self, mut chunk: Chunk, program: &Checked) {
        let rest = chunk.split_off(chunk.len() / 2, program);
        self.waiting.extend([rest, chunk]);
    }

    /// No row after those that are running may start.
    pub fn fail(&mut self) {
        (self.has_failed, self.next_row) = (true, self.batch.rows);
        self.waiting.clear();
    }

    /// What it has kept of Spark's answers.
    pub fn bytes(&self) -> usize {
        self.askers.values().map(Asker::bytes).sum()
    }

    pub fn forget_answers(&mut self) {
        self.askers.values_mut().for_each(Asker::forget);
    }

    /// The next rows to run, unless the batch has ended.
    pub fn take(&mut self, program: &Checked) -> Option<Chunk> {
        self.waiting.pop().or_else(|| {
            let (all, start) = (Selection::all(self.batch.rows), self.next_row);
            self.next_row = all.of.min(start + program.vector_rows);
            let rows = match self.next_row - start {
                0 => return None,
                count if count == all.of => all,
                _ => all.gather((start as u32..self.next_row as u32).collect()),
            };
            Some(Chunk::new(program, rows))
        })
    }

    /// Returns what is left of the rows after the last step, if any is.
    pub fn run(
        &mut self,
        mut chunk: Chunk,
        program: &Checked,
        host: &mut dyn Host,
    ) -> Result<Option<Chunk>> {
        while let Some(step) = program.program.steps.get(chunk.step) {
            match *step {
                Step::Column { .. } | Step::Constant { .. } => chunk.advance(program),
                Step::Find { to, ref path, item, wanted } => {
                    let levels = column::levels(&program.program.fields, path)?;
                    let items =
                        item.map(|item| chunk.get(item, program, &mut self.batch)).transpose()?;
                    let wanted = chunk.get(wanted, program, &mut self.batch)?;
                    let found = column::find(
                        &mut self.batch,
                        &levels,
                        &chunk.rows,
                        items.as_deref(),
                        wanted,
                    )?;
                    chunk.set(to, Arc::new(found));
                    chunk.advance(program);
                }
                Step::Call { to, ref function, ref args } => {
                    self.call(&mut chunk, program, function, args, to)?;
                }
                Step::Ask(ref ask) => self.ask(&mut chunk, program, ask, host)?,
                Step::Filter(condition) => self.filter(&mut chunk, program, condition)?,
                Step::Repeat { to, count, outer } => {
                    self.repeat(&mut chunk, program, count, outer, to)?;
                }
                Step::Replay { to, count } => self.replay(&mut chunk, program, count, to),
                Step::MetBefore { to, number, condition } => {
                    let operands = chunk.get_all(&[number, condition], program, &mut self.batch)?;
                    let has_met = self.has_met.entry(chunk.step).or_default();
                    chunk.set(
                        to,
                        Arc::new(met_before(&operands[0], &operands[1], chunk.len(), has_met)?),
                    );
                    chunk.advance(program);
                }
                Step::Probe { to, table, ref keys } => {
                    let keys = chunk.get_all(keys, program, &mut self.batch)?;
                    let found = program.tables[table]
                        .probe(&Vec::from_iter(keys.iter().map(Arc::as_ref)), chunk.len())?;
                    to.into_iter()
                        .zip(found)
                        .for_each(|(to, values)| chunk.set(to, Arc::new(values)));
                    chunk.advance(program);
                }
                Step::Fetch { to, table, column, row } => {
                    let rows = chunk.get(row, program, &mut self.batch)?;
                    chunk.set(
                        to,
                        Arc::new(program.tables[table].fetch(
                            column,
                            program.program.kinds[to],
                            &rows,
                        )?),
                    );
                    chunk.advance(program);
                }
            }
            if chunk.len() == 0 {
                return Ok(None);
            }
        }
        Ok(Some(chunk))
    }

    fn call(
        &mut self,
        chunk: &mut Chunk,
        program: &Checked,
        function: &Function,
        args: &[Value],
        to: Value,
    ) -> Result<()> {
        let args = chunk.get_all(args, program, &mut self.batch)?;
        let most_bytes = if chunk.len() > 1 { program.text_bytes } else { MAX_ARRAY };
        match function.apply(&Call { args: &args, kind: program.program.kinds[to], most_bytes }) {
            Err(Error::TooLarge(_)) if chunk.len() > 1 => {
                self.waiting.push(chunk.split_off(chunk.len() / 2, program));
            }
            result => {
                chunk.set(to, result?);
                chunk.advance(program);
            }
        }
        Ok(())
    }

    fn ask(
        &mut self,
        chunk: &mut Chunk,
        program: &Checked,
        ask: &Ask,
        host: &mut dyn Host,
    ) -> Result<()> {
        let asker = self.askers.entry(chunk.step).or_insert_with(|| Asker::new(ask, program));
        let answers = asker.answer(ask, chunk, program, &mut self.batch, host)?;
        if answers.rows < chunk.len() {
            self.waiting.push(chunk.split_off(answers.rows, program));
        }
        if answers.has_failed {
            self.fail();
        }
        ask.to.iter().zip(answers.results).for_each(|(&to, values)| chunk.set(to, values));
        chunk.advance(program);
        Ok(())
    }

    fn filter(&mut self, chunk: &mut Chunk, program: &Checked, condition: Value) -> Result<()> {
        let holds = functions::holds(&*chunk.get(condition, program, &mut self.batch)?)?;
        let (before, is_of_stored_rows) = (chunk.len(), chunk.step < program.first_repeat);
        chunk.advance(program);
        if count_ones(&holds) < holds.len() {
            *chunk = chunk.gather(places_of_ones(&holds), program);
        }
        if is_of_stored_rows {
            self.dropped += before - chunk.len();
        }
        Ok(())
    }

    fn replay(&mut self, chunk: &mut Chunk, program: &Checked, count: usize, to: Value) {
        let (_, copy) = chunk.cursor;
        if copy + 1 < count {
            let mut rest = chunk.clone();
            rest.cursor = (0, copy + 1);
            self.waiting.push(rest);
        }
        chunk.replay = copy;
        chunk.set(to, Arc::new(Values::exact(vec![copy as i64], Vec::new())));
        chunk.advance(program);
    }

    fn repeat(
        &mut self,
        chunk: &mut Chunk,
        program: &Checked,
        count: Value,
        outer: bool,
        to: Value,
    ) -> Result<()> {
        let given = chunk.get(count, program, &mut self.batch)?;
        let (mut row, mut copy) = chunk.cursor;
        let counts = given.data.longs()?;
        if chunk.cursor == (0, 0) && range(&counts, |count| count).1 <= 1 {
            // No row is given twice, so this is at most a filter.
            let has_one = zip(&counts, given.all_flags(), |n, flag| u8::from(n == 1 && flag == 0));
            let is_whole = count_ones(&has_one) == has_one.len();
            let nulls =
                if outer && !is_whole { zip(&has_one, &[NULL], |a, b| a ^ b) } else { vec![] };
            chunk.set(to, Arc::new(Values::exact(vec![0], nulls)));
            chunk.advance(program);
            if !outer && !is_whole {
                *chunk = chunk.gather(places_of_ones(&has_one), program);
            }
            return Ok(());
        }
        let (mut owners, mut numbers, mut nulls) = (Vec::new(), Vec::new(), Vec::new());
        while row < chunk.len() && owners.len() < program.vector_rows {
            let count = if given.flag(row) == 0 { at(&counts, row).max(0) as usize } else { 0 };
            let end = count.max(outer.into());
            let copies = (end - copy).min(program.vector_rows - owners.len());
            owners.extend(repeat_n(row as u32, copies));
            numbers.extend(copy as i64..(copy + copies) as i64);
            if outer {
                nulls.extend(repeat_n(u8::from(count == 0), copies));
            }
            (row, copy) = if copy + copies == end { (row + 1, 0) } else { (row, copy + copies) };
        }
        if row < chunk.len() {
            let mut rest = chunk.clone();
            rest.cursor = (row, copy);
            self.waiting.push(rest);
        }
        let is_used = !program.last_uses[chunk.step].contains(&to);
        chunk.advance(program);
        *chunk = chunk.gather(owners, program);
        if is_used {
            chunk.set(to, Arc::new(Values::exact(numbers, nulls)));
        }
        Ok(())
    }
}

fn met_before(
    numbers: &Values,
    condition: &Values,
    rows: usize,
    has_met: &mut bool,
) -> Result<Values> {
    let is_copy =
        zip(&numbers.data.longs()?, numbers.all_flags(), |number, flag| number > 0 && flag == 0);
    let holds = functions::holds(condition)?;
    let before = |row: usize| {
        let before = *has_met && at(&is_copy, row);
        *has_met = before || at(&holds, row) != 0;
        u8::from(before)
    };
    Ok(Values::booleans((0..rows).map(before).collect(), Vec::new()))
}
