//! What the planner asks of a scan. `Program.scala` writes it as JSON.
//!
//! A program knows no SQL: the planner spells out every cast, scale and range. Its steps run in
//! order on each vector of rows. Each value is made by one step, and is known by its number.

use serde::Deserialize;

use super::aggregate::Aggregate;
use super::column::Part;
use super::functions::Function;
use super::layout::{Kind, Layout};
use super::skipping::Test;
use super::top::Top;
use super::values::Literal;

pub type Value = usize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The stored columns that it reads.
    pub fields: Vec<Layout>,
    /// The first of the two flat columns that hold the statistics.
    pub statistics: usize,
    /// A batch is skipped if its statistics show that no row passes this.
    pub skip: Option<Test>,
    /// Of each value.
    pub kinds: Vec<Kind>,
    pub steps: Vec<Step>,
    pub output: Output,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Step {
    /// It is read only when a step needs it, and so only for the rows that are left by then.
    Column {
        to: Value,
        path: Vec<usize>,
        #[serde(default)]
        part: Part,
        item: Option<Value>,
    },
    /// The place of the first item of a stored array, or key of a map, that equals a constant.
    /// Otherwise it is -1, or -2 if some item is null. `path` leads to the items.
    Find {
        to: Value,
        path: Vec<usize>,
        item: Option<Value>,
        wanted: Value,
    },
    Constant {
        to: Value,
        literal: Literal,
    },
    Call {
        to: Value,
        function: Function,
        args: Vec<Value>,
    },
    Ask(Ask),
    /// Keeps the rows for which it is true.
    Filter(Value),
    /// Gives each row `count` times, and numbers the copies from 0. An `outer` one gives a row
    /// that would have no copy once, with a null for its number.
    Repeat {
        to: Value,
        count: Value,
        outer: bool,
    },
    /// Gives the whole vector `count` times, and numbers the copies from 0. That costs far less than
    /// a `Repeat`, but changes the order of rows.
    Replay {
        to: Value,
        count: usize,
    },
    /// Whether an earlier copy of the same row met the condition. `number` is that of a `Repeat`.
    MetBefore {
        to: Value,
        number: Value,
        condition: Value,
    },
    /// Gives the first row of a lookup table that has these keys, and the count of such rows.
    Probe {
        to: [Value; 2],
        table: usize,
        keys: Vec<Value>,
    },
    /// A column of a lookup table.
    Fetch {
        to: Value,
        table: usize,
        column: usize,
        row: Value,
    },
}

/// Has Spark's own code compute some values.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    pub to: Vec<Value>,
    /// What the JVM knows that code by.
    pub question: usize,
    pub args: Vec<Value>,
    pub rows: Asked,
    /// Whether equal arguments are sure to give equal results, with no other effect.
    pub is_pure: bool,
}

#[derive(Clone, Copy, Deserialize)]
pub enum Asked {
    /// If Spark fails on a row, so does the query.
    Every,
    /// Where this value is unusual. The other rows keep it. A failure is the query's here too.
    UnusualIn(Value),
    /// Where this guard holds. Other rows are unusual, and so are those on which Spark fails,
    /// since it is not yet known whether their value is needed.
    Where(Value),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub enum Output {
    Rows(Vec<Value>),
    Top(Top),
    Aggregate(Aggregate),
}

impl Step {
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Column { to, .. }
            | Self::Find { to, .. }
            | Self::Constant { to, .. }
            | Self::Call { to, .. }
            | Self::Repeat { to, .. }
            | Self::Replay { to, .. }
            | Self::MetBefore { to, .. }
            | Self::Fetch { to, .. } => std::slice::from_ref(to),
            Self::Probe { to, .. } => to,
            Self::Ask(ask) => &ask.to,
            Self::Filter(_) => &[],
        }
    }

    pub fn operands(&self) -> Vec<Value> {
        match self {
            Self::Column { item, .. } => Vec::from_iter(*item),
            Self::Find { item, wanted, .. } => item.iter().chain([wanted]).copied().collect(),
            Self::Constant { .. } | Self::Replay { .. } => Vec::new(),
            Self::Call { args, .. } | Self::Probe { keys: args, .. } => args.clone(),
            Self::MetBefore { number, condition, .. } => vec![*number, *condition],
            Self::Ask(Ask { args, rows: Asked::Every, .. }) => args.clone(),
            Self::Ask(Ask { args, rows: Asked::UnusualIn(more) | Asked::Where(more), .. }) => {
                [&args[..], &[*more]].concat()
            }
            Self::Filter(value)
            | Self::Repeat { count: value, .. }
            | Self::Fetch { row: value, .. } => vec![*value],
        }
    }
}

impl Output {
    pub fn operands(&self) -> Vec<Value> {
        match self {
            Self::Rows(columns) => columns.clone(),
            Self::Top(top) => [&top.keys[..], &[top.order], &top.columns].concat(),
            Self::Aggregate(aggregate) => {
                let args = aggregate.functions.iter().flat_map(|call| &call.args);
                aggregate.keys.iter().chain(args).copied().collect()
            }
        }
    }
}
