//! Has Spark's own code compute what has no kernel, and what a kernel is not sure of.
//!
//! Arguments and results cross as Spark's rows. Where a pure function's arguments repeat, each
//! distinct set of them is asked about once.

use std::sync::Arc;

use super::batch::Batch;
use super::check::Checked;
use super::chunk::Chunk;
use super::functions::{holds, select};
use super::groups::Groups;
use super::layout::Kind;
use super::program::{Ask, Asked};
use super::rows::Rows;
use super::table::Table;
use super::unpack;
use super::values::{UNUSUAL, Values, either, gather, map, places_of_ones, zip};
use super::vector::Vector;
use crate::codec::{Entries, MAX_ARRAY};
use crate::error::{Error, Result};

/// Remembering ends for good if, by this many distinct arguments, few have come again.
const TRIAL_ARGUMENTS: usize = 1 << 16;

/// What a running scan needs of the JVM.
pub trait Host {
    /// Appends a row of results to `answers` for each of these rows, or an empty one where Spark
    /// fails. It may stop after a failure, or once it has added `most_bytes`.
    fn ask(
        &mut self,
        question: usize,
        rows: &[u8],
        ends: &[i32],
        most_bytes: usize,
        answers: &mut Entries,
    ) -> Result<()>;

    /// Whether the scan may keep this many bytes. It is called after each vector, and fails if the
    /// task has been killed.
    fn may_hold(&mut self, bytes: usize) -> Result<bool>;
}

pub struct Answers {
    pub results: Vec<Arc<Values>>,
    /// They are for only so many of the first rows.
    pub rows: usize,
    /// Whether Spark failed on the row after those.
    pub has_failed: bool,
}

pub struct Asker {
    question: Question,
    memo: Option<Memo>,
}

struct Question {
    number: usize,
    args: Vec<Kind>,
    results: Vec<Kind>,
    stops_at_failure: bool,
    most_bytes: usize,
}

/// The results for each distinct set of arguments so far.
struct Memo {
    args: Groups,
    results: Table,
    /// `UNUSUAL` where Spark failed.
    failures: Vec<u8>,
    rows_seen: usize,
}

impl Asker {
    pub fn new(ask: &Ask, program: &Checked) -> Self {
        let question = Question {
            number: ask.question,
            args: program.kinds_of(&ask.args),
            results: program.kinds_of(&ask.to),
            stops_at_failure: !matches!(ask.rows, Asked::Where(_)),
            most_bytes: program.text_bytes + program.vector_rows * 32 * ask.to.len(),
        };
        Self { memo: ask.is_pure.then(|| Memo::new(&question)), question }
    }

    pub fn bytes(&self) -> usize {
        let bytes = |memo: &Memo| memo.args.bytes() + memo.results.bytes() + memo.failures.len();
        self.memo.as_ref().map_or(0, bytes)
    }

    pub fn forget(&mut self) {
        let is_worthwhile = self.memo.as_ref().is_some_and(Memo::is_worthwhile);
        self.memo = is_worthwhile.then(|| Memo::new(&self.question));
    }

    pub fn answer(
        &mut self,
        ask: &Ask,
        chunk: &mut Chunk,
        program: &Checked,
        batch: &mut Batch,
        host: &mut dyn Host,
    ) -> Result<Answers> {
        let rows = chunk.len();
        let (wanted, others) = match ask.rows {
            Asked::Every => {
                return self.of_all(&chunk.get_all(&ask.args, program, batch)?, rows, host);
            }
            Asked::UnusualIn(value) => {
                let values = chunk.get(value, program, batch)?;
                (map(values.all_flags(), |flag| u8::from(flag & UNUSUAL != 0)), values)
            }
            Asked::Where(guard) => {
                let mut wanted = holds(&*chunk.get(guard, program, batch)?)?;
                for arg in chunk.get_all(&ask.args, program, batch)? {
                    wanted =
                        zip(&wanted, arg.all_flags(), |is, flag| is & u8::from(flag < UNUSUAL));
                }
                (wanted, Arc::new(Values::all(self.question.results[0].class()?, UNUSUAL)))
            }
        };
        if !wanted.contains(&1) {
            return Ok(Answers { results: vec![others], rows, has_failed: false });
        }
        if !wanted.contains(&0) {
            return self.of_all(&chunk.get_all(&ask.args, program, batch)?, rows, host);
        }
        let places = places_of_ones(&wanted);
        let args = chunk.gather(places.clone(), program).get_all(&ask.args, program, batch)?;
        let mut answers = self.of_all(&args, places.len(), host)?;
        let answered = answers.rows;
        answers.rows = places.get(answered).map_or(rows, |&place| place as usize);
        let others = others.gather(&(0..answers.rows as u32).collect::<Vec<_>>());
        if answered == 0 {
            answers.results = vec![Arc::new(others)];
            return Ok(answers);
        }
        let mut answer_of_row = vec![0; answers.rows];
        (0..).zip(&places[..answered]).for_each(|(nth, &row)| answer_of_row[row as usize] = nth);
        let spread = answers.results[0].gather(&answer_of_row);
        answers.results =
            vec![Arc::new(select(&wanted[..answers.rows], &spread, &others, MAX_ARRAY)?)];
        Ok(answers)
    }

    fn of_all(
        &mut self,
        args: &[Arc<Values>],
        rows: usize,
        host: &mut dyn Host,
    ) -> Result<Answers> {
        let args: Vec<&Values> = args.iter().map(Arc::as_ref).collect();
        let (results, failures) = match &mut self.memo {
            Some(memo) => memo.answer(&self.question, &args, rows, host)?,
            None => self.question.put(&args, rows, host)?,
        };
        if self.memo.as_ref().is_some_and(|memo| memo.failures.len() >= TRIAL_ARGUMENTS) {
            self.memo.take_if(|memo| !memo.is_worthwhile());
        }
        let first_failure = failures.iter().position(|&flag| flag != 0);
        let stop = first_failure.filter(|_| self.question.stops_at_failure);
        let finish = |values: Values| match stop {
            Some(stop) => values.gather(&(0..stop as u32).collect::<Vec<_>>()),
            None if first_failure.is_none() => values,
            None => Values::new(values.data, zip(&failures, &either(&[0], &values.flags), u8::max)),
        };
        Ok(Answers {
            results: results.into_iter().map(finish).map(Arc::new).collect(),
            rows: stop.unwrap_or(failures.len()),
            has_failed: stop.is_some(),
        })
    }
}

impl Question {
    /// The results for at least the first row, and a flag for each of those rows.
    fn put(
        &self,
        args: &[&Values],
        rows: usize,
        host: &mut dyn Host,
    ) -> Result<(Vec<Values>, Vec<u8>)> {
        let fields =
            self.args.iter().zip(args).map(|(&kind, arg)| Vector::of_values(kind, arg, rows));
        let mut questions = Rows::new(Vector::of_fields(fields.collect::<Result<_>>()?, rows))?;
        let (mut answers, mut buffer) = (Entries::default(), Vec::new());
        while !questions.is_done() && answers.data.len() < self.most_bytes {
            let (run, ends) = questions.next_run(&mut buffer)?;
            let (before, room) = (answers.len(), self.most_bytes - answers.data.len());
            host.ask(self.number, run, &ends, room, &mut answers)?;
            if !(1..=ends.len()).contains(&answers.len().wrapping_sub(before)) {
                return Err(Error::Misuse("the answers do not match the questions"));
            }
            let has_failed = answers.entry(answers.len() - 1).is_empty();
            if answers.len() < before + ends.len() || has_failed && self.stops_at_failure {
                break;
            }
        }
        let failures = answers.iter().map(|row| u8::from(row.is_empty()) * UNUSUAL).collect();
        Ok((unpack::rows(&answers, &self.results)?, failures))
    }
}

impl Memo {
    fn new(question: &Question) -> Self {
        let (args, results) = (Groups::new(&question.args), Table::new(&question.results));
        Self { args, results, failures: Vec::new(), rows_seen: 0 }
    }

    /// Looking an argument up costs about a tenth of asking about it.
    fn is_worthwhile(&self) -> bool {
        self.rows_seen >= self.failures.len() + self.failures.len() / 16
    }

    fn answer(
        &mut self,
        question: &Question,
        args: &[&Values],
        rows: usize,
        host: &mut dyn Host,
    ) -> Result<(Vec<Values>, Vec<u8>)> {
        let mut numbers = self.args.assign(args, rows)?;
        // Arguments are numbered as they first appear, so those that have results are the first.
        let mut is_wanted = self.failures.len() < self.args.len();
        while is_wanted {
            let new: Vec<u32> = (self.failures.len() as u32..self.args.len() as u32).collect();
            let new_args = self.args.table.values(&new);
            let (results, failures) = question.put(&Vec::from_iter(&new_args), new.len(), host)?;
            self.results.append(&Vec::from_iter(&results), failures.len())?;
            self.failures.extend(failures);
            is_wanted = numbers[0] as usize >= self.failures.len();
        }
        let known = self.failures.len() as u32;
        if self.args.len() > self.failures.len() {
            numbers.truncate(numbers.iter().take_while(|&&number| number < known).count());
        }
        self.rows_seen += numbers.len();
        Ok((self.results.values(&numbers), gather(&self.failures, &numbers)))
    }
}
