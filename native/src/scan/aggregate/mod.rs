//! The partial half of an aggregate, whose rows are those that Spark's own would give its final half.
//!
//! Rows are added in their order. A new aggregate implements [`Accumulator`].

mod lists;
mod moments;
mod picks;
mod sketches;
mod sums;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;

use super::ask::Host;
use super::batch::Batch;
use super::check::Checked;
use super::chunk::Chunk;
use super::functions::fits;
use super::groups::Groups;
use super::layout::{Class, Kind};
use super::program::Value;
use super::rows;
use super::values::{Data, MISTYPED, Values};
use super::vector::Vector;
use crate::codec::Entries;
use crate::error::{Error, Result};

/// Groups leave so many at a time, or fewer if their results take more than so many bytes.
const GROUPS_AT_ONCE: usize = 4096;
const BYTES_AT_ONCE: usize = 512 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Aggregate {
    pub keys: Vec<Value>,
    pub functions: Vec<Call>,
    /// The fields of a result's row that follow its keys.
    pub buffer: Vec<Field>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Call {
    function: Function,
    pub args: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    function: usize,
    part: Part,
    /// Of the field or, if it is an array, of its items.
    kind: Kind,
}

#[derive(Clone, Copy, Deserialize)]
enum Function {
    /// Counts the rows for which its argument is true.
    Count,
    Sum {
        limit: i128,
        overflow: sums::Overflow,
    },
    FloatSum,
    Bits(sums::Operator),
    Extreme {
        greatest: bool,
    },
    /// The value, and then what it is ranked by.
    ExtremeBy {
        greatest: bool,
    },
    /// The value, and then whether its row counts.
    First,
    Last,
    Moments {
        order: usize,
    },
    Comoments,
    /// Of hashes, with two to this power of registers.
    HyperLogLog {
        precision: u32,
    },
    List,
    /// Each distinct value once, with its count.
    Set,
}

/// What a field of Spark's buffer holds.
#[derive(Clone, Copy, PartialEq, Deserialize)]
enum Part {
    /// Null if no row had a value.
    Value,
    ValueOrZero,
    Count,
    IsEmpty,
    IsSet,
    Ordering,
    /// One of several numbers, in Spark's order.
    Nth(usize),
    Items,
    Counts,
}

trait Accumulator: Send {
    /// Each argument has a value for every row, except that of a count.
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()>;

    /// `sizes` has the count of rows in each of those groups.
    fn part(
        &mut self,
        part: Part,
        kind: Kind,
        groups: Range<usize>,
        sizes: &[i64],
    ) -> Result<Vector>;

    fn bytes(&self) -> usize;

    /// What a group's result takes beyond its fixed size.
    fn result_bytes(&mut self, _group: usize) -> usize {
        0
    }

    /// Whether the rows of a pack's next partition must start afresh, as they would in Spark. The
    /// last bits of a sum of floats depend on that.
    fn ends_with_partition(&self) -> bool {
        false
    }

    /// A sum and a value that Spark fails to add, with the question that makes it do so.
    fn overflow(&self) -> Option<(usize, [i128; 2])> {
        None
    }
}

impl Function {
    fn signature(self) -> &'static str {
        match self {
            Self::Count => "boolean -> any",
            Self::Sum { .. } | Self::Bits(_) | Self::HyperLogLog { .. } => "exact -> any",
            Self::FloatSum | Self::Moments { .. } => "float -> any",
            Self::Comoments => "float float -> any",
            Self::Extreme { .. } | Self::List | Self::Set => "any -> any",
            Self::ExtremeBy { .. } => "any any -> any",
            Self::First | Self::Last => "any boolean -> any",
        }
    }

    fn accumulator(self, args: &[Kind]) -> Result<Box<dyn Accumulator>> {
        Ok(match self {
            Self::Count => Box::<sums::Count>::default(),
            Self::Sum { limit, overflow } => Box::new(sums::Sum::new(limit, overflow)),
            Self::FloatSum => Box::<sums::FloatSum>::default(),
            Self::Bits(operator) => Box::new(sums::Bits::new(operator)),
            Self::Extreme { greatest } => Box::new(picks::Extreme::new(greatest, args[0], None)?),
            Self::ExtremeBy { greatest } => {
                Box::new(picks::Extreme::new(greatest, args[1], Some(args[0]))?)
            }
            Self::First => Box::new(picks::End::new(false, args[0])?),
            Self::Last => Box::new(picks::End::new(true, args[0])?),
            Self::Moments { order: 2 } => Box::<moments::Moments<3>>::default(),
            Self::Moments { .. } => Box::<moments::Moments<5>>::default(),
            Self::Comoments => Box::<moments::Comoments>::default(),
            Self::HyperLogLog { precision } => Box::new(sketches::HyperLogLog::new(precision)?),
            Self::List => Box::new(lists::Lists::new(args[0], false)),
            Self::Set => Box::new(lists::Lists::new(args[0], true)),
        })
    }
}

impl Aggregate {
    pub fn is_sound(&self, kinds: &[Kind]) -> Result<bool> {
        for call in &self.functions {
            let classes =
                call.args.iter().map(|&arg| kinds[arg].class()).collect::<Result<Vec<_>>>()?;
            if !fits(call.function.signature(), &classes, Class::Exact) {
                return Ok(false);
            }
        }
        Ok(self.buffer.iter().all(|field| field.function < self.functions.len()))
    }

    /// About what each group takes.
    pub fn group_bytes(&self) -> usize {
        let of_function = |call: &Call| match call.function {
            Function::HyperLogLog { precision } => 1 << precision.min(sketches::MOST_PRECISION),
            _ => 32,
        };
        self.keys.len() * 8 + self.functions.iter().map(of_function).sum::<usize>()
    }
}

/// The rows of one vector.
struct Rows<'a> {
    /// The group of each, unless all are in the first.
    ids: Option<&'a [u32]>,
    count: usize,
    /// How many groups there are so far.
    groups: usize,
}

impl Rows<'_> {
    /// Calls `add` with the group and the value of each row that has no flag.
    #[inline(always)]
    fn each<T>(
        &self,
        values: impl Iterator<Item = T>,
        flags: &[u8],
        mut add: impl FnMut(usize, T),
    ) {
        let has_value = |pair: &(_, &u8)| *pair.1 == 0;
        match (self.ids, flags) {
            (None, []) => values.for_each(|value| add(0, value)),
            (Some(ids), []) => {
                ids.iter().zip(values).for_each(|(&id, value)| add(id as usize, value))
            }
            (None, _) => values.zip(flags).filter(has_value).for_each(|(value, _)| add(0, value)),
            (Some(ids), _) => {
                for ((&id, value), &flag) in ids.iter().zip(values).zip(flags) {
                    if flag == 0 {
                        add(id as usize, value);
                    }
                }
            }
        }
    }

    /// With a state for every group.
    fn grown<'s, T: Clone>(&self, states: &'s mut Vec<T>, initial: T) -> &'s mut [T] {
        states.resize(self.groups, initial);
        states
    }
}

/// Those of some groups. A group that came after the last change has the default.
fn states_of<T: Copy + Default>(states: &[T], groups: &Range<usize>) -> Vec<T> {
    groups.clone().map(|group| states.get(group).copied().unwrap_or_default()).collect()
}

fn vector_of(kind: Kind, data: Data, flags: Vec<u8>) -> Result<Vector> {
    let count = data.len();
    Vector::of_values(kind, &Values::new(data, flags), count)
}

pub struct Aggregation {
    groups: Groups,
    /// The count of rows in each group. Without keys there is always one group.
    sizes: Vec<i64>,
    accumulators: Vec<Box<dyn Accumulator>>,
    emitted: usize,
}

impl Aggregation {
    pub fn new(plan: &Aggregate, program: &Checked) -> Result<Self> {
        let accumulator = |call: &Call| call.function.accumulator(&program.kinds_of(&call.args));
        Ok(Self {
            groups: Groups::new(&program.kinds_of(&plan.keys)),
            sizes: vec![0; usize::from(plan.keys.is_empty())],
            accumulators: plan.functions.iter().map(accumulator).collect::<Result<_>>()?,
            emitted: 0,
        })
    }

    pub fn bytes(&self) -> usize {
        let states: usize = self.accumulators.iter().map(|accumulator| accumulator.bytes()).sum();
        self.groups.bytes() + self.sizes.capacity() * 8 + states
    }

    pub fn has_rows(&self) -> bool {
        self.groups.len() > 0 || self.sizes.first().is_some_and(|&size| size > 0)
    }

    pub fn ends_with_partition(&self) -> bool {
        self.accumulators.iter().any(|accumulator| accumulator.ends_with_partition())
    }

    /// Returns false if Spark fails on one of the rows.
    pub fn add(
        &mut self,
        plan: &Aggregate,
        mut chunk: Chunk,
        program: &Checked,
        batch: &mut Batch,
        host: &mut dyn Host,
    ) -> Result<bool> {
        let count = chunk.len();
        let keys = chunk.get_all(&plan.keys, program, batch)?;
        let keys: Vec<&Values> = keys.iter().map(Arc::as_ref).collect();
        self.groups.use_index(chunk.replay);
        let ids = (!keys.is_empty()).then(|| self.groups.assign(&keys, count)).transpose()?;
        match &ids {
            None => self.sizes[0] += count as i64,
            Some(_) if plan.functions.is_empty() => {}
            Some(ids) => {
                self.sizes.resize(self.groups.len(), 0);
                let sizes = &mut self.sizes[..];
                ids.iter().for_each(|&id| sizes[id as usize] += 1);
            }
        }
        let rows = Rows { ids: ids.as_deref(), count, groups: self.sizes.len() };
        for (call, accumulator) in plan.functions.iter().zip(&mut self.accumulators) {
            let args = chunk.get_all(&call.args, program, batch)?;
            let takes_constants = matches!(call.function, Function::Count);
            let args: Vec<Cow<Values>> = args
                .iter()
                .map(|arg| arg.flat(if takes_constants { arg.len() } else { count }))
                .collect();
            accumulator.add(&rows, &Vec::from_iter(args.iter().map(Cow::as_ref)))?;
            if let Some((question, operands)) = accumulator.overflow() {
                return raise_overflow(question, operands, host).map(|()| false);
            }
        }
        Ok(true)
    }

    /// The rows of the next few groups.
    pub fn emit(&mut self, plan: &Aggregate) -> Result<Option<Vector>> {
        let all = if plan.keys.is_empty() { 1 } else { self.groups.len() };
        let (first, mut bytes) = (self.emitted, 0);
        let fixed_bytes = (plan.keys.len() + plan.buffer.len()) * 16;
        while self.emitted < all.min(first + GROUPS_AT_ONCE) && bytes < BYTES_AT_ONCE {
            let results = self.accumulators.iter_mut().map(|own| own.result_bytes(self.emitted));
            bytes += fixed_bytes + results.sum::<usize>();
            self.emitted += 1;
        }
        let groups = first..self.emitted;
        if groups.is_empty() {
            return Ok(None);
        }
        let keys = self.groups.table.values(&Vec::from_iter(first as u32..self.emitted as u32));
        let keys = self.groups.table.kinds().zip(&keys);
        let keys = keys.map(|(kind, values)| Vector::of_values(kind, values, groups.len()));
        let buffer = plan.buffer.iter().map(|field| {
            let accumulator = self.accumulators.get_mut(field.function).ok_or(MISTYPED)?;
            accumulator.part(field.part, field.kind, groups.clone(), &self.sizes[groups.clone()])
        });
        Ok(Some(Vector::of_fields(keys.chain(buffer).collect::<Result<_>>()?, groups.len())))
    }
}

/// The error must be Spark's own, so Spark is asked to add the two.
fn raise_overflow(question: usize, operands: [i128; 2], host: &mut dyn Host) -> Result<()> {
    let field = |number: i128| vector_of(Kind::Longs, Data::Exact(vec![number as i64]), Vec::new());
    let row =
        rows::pack(Vector::of_fields(operands.into_iter().map(field).collect::<Result<_>>()?, 1))?;
    let mut answers = Entries::default();
    host.ask(question, &row.data, &row.offsets[1..], usize::MAX, &mut answers)?;
    if answers.data.is_empty() { Ok(()) } else { Err(Error::Misuse("Spark added what overflows")) }
}
