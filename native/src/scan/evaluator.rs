//! Computes a program's nodes for the selected rows of a batch, each at most once.

use std::iter::repeat_n;
use std::rc::Rc;
use std::sync::Arc;

use super::batch::{Batch, Selection};
use super::layout::{Kind, Layout};
use super::node::{Literal, Node, NodeId};
use super::program::Program;
use super::values::{Data, MISTYPED, NULL, Text, Values, either, map, zip};
use super::{dates, logic, numbers, text};
use crate::codec::{Decoded, Entries};
use crate::error::{Result, ensure};

pub struct Evaluator<'a> {
    pub program: &'a Program,
    pub batch: &'a mut Batch,
    selection: Selection,
    /// An exploded level and its selected items. `selection` then has the row of each.
    exploded: Option<(&'a Layout, Selection)>,
    known: Vec<Option<Rc<Values>>>,
}

/// What lies at a path.
struct Found<'a> {
    level: &'a Layout,
    selection: Selection,
    /// Where it or a struct around it is null.
    nulls: Vec<u8>,
}

impl<'a> Evaluator<'a> {
    pub fn new(program: &'a Program, batch: &'a mut Batch) -> Self {
        let selection = Selection::all(batch.rows);
        Self { program, batch, selection, exploded: None, known: vec![None; program.nodes.len()] }
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    pub fn keep(&mut self, marks: &[u8]) {
        let before = self.selection.len();
        self.selection.keep(marks);
        if let Some((_, items)) = &mut self.exploded {
            items.keep(marks);
        }
        if self.selection.len() < before {
            self.known.fill(None);
        }
    }

    /// Each condition sees only the rows that met those before it. Returns false if one is unusual.
    pub fn keep_meeting(&mut self, conditions: &[NodeId]) -> Result<bool> {
        for &condition in conditions {
            if self.selection.len() > 0 && !self.is_met_by_all(condition)? {
                let Some(values) = self.sure(condition)? else { return Ok(false) };
                self.keep(&logic::holds(&values)?);
            }
        }
        Ok(true)
    }

    /// Repeats each selected row for each item of its array or map at that path.
    pub fn explode(&mut self, path: &[usize]) -> Result<()> {
        let Found { level, nulls, .. } = self.find(path)?;
        let items = self.batch.below(level, &self.selection)?;
        let lengths = self.batch.column(level, 1, &self.selection)?;
        let (Decoded::Ints(lengths), true) = (&*lengths, level.kind.has_items()) else {
            return Err(MISTYPED);
        };
        let is_sound = |(&is_null, &length): (&u8, &i32)| is_null == 0 || length == 0;
        ensure(nulls.iter().zip(lengths).all(is_sound), "a null has items")?;
        let mut owners = Vec::with_capacity(items.len());
        for (place, &length) in lengths.iter().enumerate() {
            let row = self.selection.rows.as_ref().map_or(place as u32, |rows| rows[place]);
            owners.extend(repeat_n(row, length as usize));
        }
        self.selection.rows = Some(Arc::new(owners));
        self.exploded = Some((level, items));
        self.known.fill(None);
        Ok(())
    }

    /// Whether a condition is `IS NOT NULL` on a column that has none. Spark adds one for most columns of a filter.
    fn is_met_by_all(&mut self, condition: NodeId) -> Result<bool> {
        let nodes = &self.program.nodes;
        if let Node::Not(inner) = nodes[condition]
            && let Node::IsNull(value) = nodes[inner]
            && let Node::Presence(path) = &nodes[value]
        {
            return Ok(self.find(path)?.nulls.is_empty());
        }
        Ok(false)
    }

    /// None if some row is unusual.
    pub fn sure(&mut self, id: NodeId) -> Result<Option<Rc<Values>>> {
        Ok(Some(self.get(id)?).filter(|values| !values.is_unusual()))
    }

    fn get(&mut self, id: NodeId) -> Result<Rc<Values>> {
        let values = match self.known[id].clone() {
            Some(known) => known,
            None => self.compute(&self.program.nodes[id])?,
        };
        self.known[id] = Some(values.clone());
        Ok(values)
    }

    fn compute(&mut self, node: &Node) -> Result<Rc<Values>> {
        let count = self.selection.len();
        Ok(Rc::new(match *node {
            Node::Column(ref path) => {
                let found = self.find(path)?;
                Values { data: self.load(&found)?, flags: found.nulls }
            }
            Node::Presence(ref path) => Values::exact(vec![0; count], self.find(path)?.nulls),
            Node::Literal(ref literal) => {
                Values { data: repeat(literal, count)?, flags: Vec::new() }
            }
            Node::Null(like) => {
                Values { data: self.get(like)?.data.clone(), flags: vec![NULL; count] }
            }
            Node::Arithmetic { operation, left, right, zero_gives_null } => numbers::arithmetic(
                operation,
                &*self.get(left)?,
                &*self.get(right)?,
                zero_gives_null,
            )?,
            Node::Within(value, least, most) => {
                let values = self.get(value)?;
                return Ok(numbers::within(&values, least, most)?.map_or(values, Rc::new));
            }
            Node::ToFloat { value, scale, single } => {
                numbers::to_float(&*self.get(value)?, scale, single)?
            }
            Node::Truncate(value) => numbers::truncate(&*self.get(value)?)?,
            Node::Compare(how, left, right) => {
                logic::compare(how, &*self.get(left)?, &*self.get(right)?)?
            }
            Node::In(value, ref set) => set.test(&*self.get(value)?)?,
            Node::Like(value, ref pattern) => pattern.test(&*self.get(value)?)?,
            Node::Connect { left, right, decisive } => {
                logic::connect(&*self.get(left)?, &*self.get(right)?, decisive)?
            }
            Node::Not(value) => {
                let values = self.get(value)?;
                Values::exact(
                    map(values.data.exact()?, |value| i64::from(value == 0)),
                    values.flags.clone(),
                )
            }
            Node::IsNull(value) => logic::is_null(&*self.get(value)?),
            Node::If(condition, yes, no) => {
                logic::choose(&*self.get(condition)?, &*self.get(yes)?, &*self.get(no)?)?
            }
            Node::DatePart(value, part) => dates::part(&*self.get(value)?, part)?,
            Node::LocalTime(value, ref offsets) => dates::local_time(&*self.get(value)?, offsets)?,
            Node::Transform(value, how) => text::transform(&*self.get(value)?, how)?,
            Node::Length(value) => text::length(&*self.get(value)?)?,
            Node::Parse { text, bad_gives_null } => text::parse(&*self.get(text)?, bad_gives_null)?,
        }))
    }

    fn find(&mut self, path: &[usize]) -> Result<Found<'a>> {
        let (&field, children) = path.split_first().ok_or(MISTYPED)?;
        let mut level = &self.program.fields.get(field).ok_or(MISTYPED)?.layout;
        let mut selection = self.selection.clone();
        let mut nulls = self.nulls(level, &selection)?;
        for &child in children {
            match &self.exploded {
                Some((exploded, items)) if std::ptr::eq(*exploded, level) => {
                    (selection, nulls) = (items.clone(), Vec::new());
                }
                _ if level.kind != Kind::Struct => return Err(MISTYPED),
                _ => {}
            }
            level = level.children.get(child).ok_or(MISTYPED)?;
            nulls = either(&nulls, &self.nulls(level, &selection)?);
        }
        Ok(Found { level, selection, nulls })
    }

    fn nulls(&mut self, level: &Layout, selection: &Selection) -> Result<Vec<u8>> {
        match &*self.batch.column(level, 0, selection)? {
            Decoded::Bytes(flags) => Ok(map(flags, |flag| u8::from(flag != 0))),
            _ => Err(MISTYPED),
        }
    }

    fn load(&mut self, found: &Found) -> Result<Data> {
        let column = self.batch.column(found.level, 1, &found.selection)?;
        Ok(match Arc::try_unwrap(column) {
            // It was gathered for this use alone.
            Ok(Decoded::Longs(values)) if found.level.kind == Kind::Longs => Data::Exact(values),
            Ok(Decoded::Doubles(values)) => Data::Float(values),
            Ok(own) => self.widen(found, &own)?,
            Err(shared) => self.widen(found, &shared)?,
        })
    }

    fn widen(&mut self, found: &Found, column: &Decoded) -> Result<Data> {
        Ok(match column {
            Decoded::Bytes(values) => Data::Exact(map(values, i64::from)),
            Decoded::Ints(values) => Data::Exact(map(values, i64::from)),
            Decoded::Longs(lows) if found.level.kind == Kind::Wide => {
                match &*self.batch.column(found.level, 2, &found.selection)? {
                    Decoded::Longs(highs) if highs.iter().any(|&high| high != 0) => {
                        Data::Wide(zip(lows, highs, join_halves))
                    }
                    _ => Data::Exact(lows.clone()),
                }
            }
            Decoded::Longs(values) => Data::Exact(values.clone()),
            Decoded::Floats(values) => Data::Float(map(values, f64::from)),
            Decoded::Doubles(values) => Data::Float(values.clone()),
            Decoded::Strings(entries, codes) => {
                let codes = codes.clone().unwrap_or_else(|| (0..column.count() as i32).collect());
                Data::Text(Text { entries: entries.clone(), codes })
            }
        })
    }
}

pub fn join_halves(low: i64, high: i64) -> i128 {
    (i128::from(high) << 64).wrapping_add(low.into())
}

fn repeat(literal: &Literal, count: usize) -> Result<Data> {
    Ok(match *literal {
        Literal::Exact(number) => match i64::try_from(number) {
            Ok(narrow) => Data::Exact(vec![narrow; count]),
            Err(_) => Data::Wide(vec![number; count]),
        },
        Literal::Float(number) => Data::Float(vec![number; count]),
        Literal::Text(ref text) => {
            let mut entries = Entries::default();
            entries.push(text)?;
            Data::Text(Text { entries: Arc::new(entries), codes: vec![0; count] })
        }
    })
}
