//! Runs the first steps of a query on the batches of a cached DataFrame. See docs/queries.md.
//!
//! A scan raises no SQL error and never guesses. Where it has no kernel, or Spark might fail or
//! give another value, it asks Spark's own code.

mod aggregate;
mod arrow;
mod ask;
mod batch;
mod check;
mod chunk;
mod column;
mod direct;
mod functions;
mod groups;
mod interner;
mod layout;
mod lookup;
mod pipeline;
mod program;
mod rows;
mod skipping;
mod slots;
mod source;
mod statistics;
mod table;
mod text;
mod top;
mod unpack;
mod values;
mod vector;

use std::mem::take;
use std::sync::Arc;

use aggregate::Aggregation;
pub use arrow::Batcher;
pub use ask::Host;
use batch::Batch;
use check::Checked;
use chunk::Chunk;
pub use lookup::{Lookup, LookupBuilder};
use pipeline::Pipeline;
use program::{Output, Value};
use rows::Rows;
pub use source::{Joined, Part, Place, Source};
use statistics::Statistics;
pub use statistics::{Collector, role};
use top::Candidates;
use vector::Vector;

use crate::codec::{Decoded, Entries};
use crate::error::{Error, Result};

const NO_ROWS: Error = Error::Misuse("the scan has no rows to give");

#[derive(Debug, PartialEq, Eq)]
pub enum Progress {
    /// This many are ready to be read.
    Rows(usize),
    /// It needs the next batch, or has given all if there is none.
    Drained,
    /// Spark failed on the next row, and the host has the error.
    Failed,
}

/// One task's reading of a cached partition.
pub struct Scan {
    program: Checked,
    pipeline: Pipeline,
    sink: Sink,
    /// Whether the sink is giving out what it holds, and whether it must still do so a last time.
    is_emitting: bool,
    is_ending: bool,
    has_emitted: bool,
    ready: Ready,
    run: Vec<u8>,
    pub arrow: Batcher,
}

/// Where rows go after the last step.
enum Sink {
    Rows,
    Top(Box<Candidates>),
    Aggregate(Box<Aggregation>),
}

#[derive(Default)]
enum Ready {
    #[default]
    Nothing,
    Chunk(Chunk),
    Rows(Rows),
    Run(Entries),
}

impl Scan {
    pub fn new(program: &[u8], tables: Vec<Arc<Lookup>>) -> Result<Self> {
        let program = Checked::parse(program, tables)?;
        Ok(Self {
            pipeline: Pipeline::new(Batch::empty()),
            sink: Sink::new(&program)?,
            is_emitting: false,
            is_ending: false,
            has_emitted: false,
            ready: Ready::Nothing,
            run: Vec::new(),
            arrow: Batcher::default(),
            program,
        })
    }

    /// Goes on to another batch, and holds it until the next. Returns false if it is skipped.
    pub fn feed(&mut self, source: Source, rows: usize, decoded_bytes: usize) -> Result<bool> {
        self.ready = Ready::Nothing;
        let batch = Batch::new(source, rows, decoded_bytes);
        let is_wanted = self.may_pass(&batch)?;
        self.pipeline.start(if is_wanted { batch } else { Batch::empty() });
        Ok(is_wanted)
    }

    /// Ends a partition. A task may read several, and after the last there is no further batch.
    pub fn finish(&mut self, is_last: bool) {
        self.pipeline.start(Batch::empty());
        self.is_ending = match &self.sink {
            Sink::Aggregate(groups) => {
                // With no key, Spark's own aggregate gives a row even if it had none.
                groups.has_rows() && (is_last || groups.ends_with_partition())
                    || is_last && !self.has_emitted
            }
            _ => is_last,
        };
    }

    /// Runs until some rows are ready. Those that were ready before are gone.
    pub fn advance(&mut self, host: &mut dyn Host) -> Result<Progress> {
        self.ready = Ready::Nothing;
        loop {
            if self.is_emitting {
                if let Some(rows) = self.emit()? {
                    host.may_hold(self.bytes())?;
                    return Ok(Progress::Rows(rows));
                }
                (self.sink, self.is_emitting, self.has_emitted) =
                    (Sink::new(&self.program)?, false, true);
            }
            let Some(chunk) = self.pipeline.take(&self.program) else {
                if self.pipeline.has_failed {
                    return Ok(Progress::Failed);
                }
                self.is_emitting = take(&mut self.is_ending);
                if self.is_emitting {
                    continue;
                }
                return Ok(Progress::Drained);
            };
            if let Some(chunk) = self.pipeline.run(chunk, &self.program, host)? {
                self.absorb(chunk, host)?;
            }
            if !host.may_hold(self.bytes())? {
                self.make_room();
            }
            if let Ready::Chunk(chunk) = &self.ready {
                return Ok(Progress::Rows(chunk.len()));
            }
        }
    }

    /// How many stored rows it has dropped since it was last asked.
    pub fn take_dropped(&mut self) -> usize {
        take(&mut self.pipeline.dropped)
    }

    /// The ready values of one flat column. Those of the output's columns are numbered in turn.
    pub fn flat_column(&mut self, mut index: usize) -> Result<Arc<Decoded>> {
        let (Ready::Chunk(chunk), program) = (&mut self.ready, &self.program) else {
            return Err(NO_ROWS);
        };
        for &value in program.output_columns() {
            let field = program.field_of(value);
            let width = field.map_or(program.program.kinds[value].columns(), |field| field.width());
            if index < width {
                let batch = &mut self.pipeline.batch;
                return vector::without_unused_text(match field {
                    Some(field) => {
                        vector::flat_column(batch, field, &chunk.rows, field.first + index)?
                    }
                    None => chunk.vector(value, program, batch)?.columns.swap_remove(index),
                });
            }
            index -= width;
        }
        Err(values::MISTYPED)
    }

    /// The next of the ready rows, end to end, and where each ends. There is none after the last.
    pub fn next_rows(&mut self) -> Result<(&[u8], Vec<i32>)> {
        if matches!(self.ready, Ready::Chunk(_)) {
            self.ready = Ready::Rows(Rows::new(self.fields()?)?);
        }
        if let Ready::Rows(rows) = &mut self.ready {
            return rows.next_run(&mut self.run);
        }
        let Ready::Run(run) = take(&mut self.ready) else { return Ok((&[], Vec::new())) };
        self.run = run.data;
        Ok((&self.run, run.offsets[1..].to_vec()))
    }

    /// Hands the ready rows to [`Self::arrow`]. See [`Batcher::load`].
    pub fn load_arrow(&mut self, forms: &[u8]) -> Result<()> {
        let rows = self.fields()?;
        self.arrow.load(rows, forms)
    }

    fn fields(&mut self) -> Result<Vector> {
        let Ready::Chunk(chunk) = &mut self.ready else { return Err(NO_ROWS) };
        chunk.fields(self.program.output_columns(), &self.program, &mut self.pipeline.batch)
    }

    fn may_pass(&self, batch: &Batch) -> Result<bool> {
        let program = &self.program.program;
        let Some(test) = &program.skip else { return Ok(true) };
        test.may_pass(batch, &mut Statistics::read(batch, program.statistics)?)
    }

    fn absorb(&mut self, mut chunk: Chunk, host: &mut dyn Host) -> Result<()> {
        let (program, pipeline) = (&self.program, &mut self.pipeline);
        match (&mut self.sink, &program.program.output) {
            (Sink::Top(kept), Output::Top(top)) => {
                match kept.add(top, &mut chunk, program, &mut pipeline.batch) {
                    Err(Error::TooLarge(_)) if chunk.len() > 1 => pipeline.halve(chunk, program),
                    outcome => outcome?,
                }
                pipeline.dropped += take(&mut kept.dropped);
            }
            (Sink::Aggregate(groups), Output::Aggregate(aggregate)) => {
                if !groups.add(aggregate, chunk, program, &mut pipeline.batch, host)? {
                    pipeline.fail();
                }
            }
            _ => self.ready = Ready::Chunk(chunk),
        }
        Ok(())
    }

    fn emit(&mut self) -> Result<Option<usize>> {
        match (&mut self.sink, &self.program.program.output) {
            (Sink::Top(kept), Output::Top(top)) => {
                let run = kept.emit(top)?;
                self.pipeline.dropped += take(&mut kept.dropped);
                let Some(run) = run else { return Ok(None) };
                let count = run.len();
                self.ready = Ready::Run(run);
                Ok(Some(count))
            }
            (Sink::Aggregate(groups), Output::Aggregate(aggregate)) => {
                let Some(rows) = groups.emit(aggregate)? else { return Ok(None) };
                let count = rows.count;
                self.ready = Ready::Rows(Rows::new(rows)?);
                Ok(Some(count))
            }
            _ => Ok(None),
        }
    }

    fn bytes(&self) -> usize {
        self.pipeline.bytes() + self.sink.bytes()
    }

    /// Gives up whichever is larger: Spark's answers, or the groups, which Spark merges later.
    fn make_room(&mut self) {
        if self.pipeline.bytes() >= self.sink.bytes() {
            self.pipeline.forget_answers();
        } else {
            self.is_emitting = true;
        }
    }
}

impl Sink {
    fn new(program: &Checked) -> Result<Self> {
        Ok(match &program.program.output {
            Output::Rows(_) => Self::Rows,
            Output::Top(top) => Self::Top(Box::new(Candidates::new(top, program))),
            Output::Aggregate(plan) => Self::Aggregate(Box::new(Aggregation::new(plan, program)?)),
        })
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Rows => 0,
            Self::Top(candidates) => candidates.bytes(),
            Self::Aggregate(aggregation) => aggregation.bytes(),
        }
    }
}

impl Checked {
    fn output_columns(&self) -> &[Value] {
        if let Output::Rows(columns) = &self.program.output { columns } else { &[] }
    }
}
