//! What the planner asks of a scan. `ScanProgram.scala` writes it, as whole numbers and a pool of text.

use super::accumulators::{Function, Part};
use super::layout::{Field, Kind, Layout};
use super::like::Pattern;
use super::node::{Comparison, DatePart, Literal, Node, NodeId, Operation, Transform};
use super::sets::Set;
use crate::error::{Error, Result};

const MALFORMED: Error = Error::Misuse("a scan's program is malformed");

pub struct Program {
    pub fields: Vec<Field>,
    /// The first of the two flat columns that hold the statistics.
    pub statistics: usize,
    /// Each refers only to those before it.
    pub nodes: Vec<Node>,
    /// A batch is skipped if its statistics show that no row meets one of these.
    pub hints: Vec<NodeId>,
    /// A row must meet them all. Each sees only the rows that met those before it.
    pub conditions: Vec<NodeId>,
    /// The same, but Spark will test these too, so they may be left out.
    pub optional: Vec<NodeId>,
    /// Computed for the passing rows only to learn whether Spark would fail on them.
    pub checks: Vec<NodeId>,
    pub top: Option<Top>,
    /// The fields that rows are made of.
    pub output: Vec<usize>,
    pub aggregate: Option<Aggregate>,
    pub explode: Option<Explode>,
}

/// The checks and the aggregate see a row for each item of an array or map.
pub struct Explode {
    pub path: Vec<usize>,
    /// An item must meet them all.
    pub conditions: Vec<NodeId>,
}

pub struct Top {
    pub key: NodeId,
    pub limit: usize,
    pub descending: bool,
    pub nulls_first: bool,
}

pub struct Aggregate {
    pub keys: Vec<(NodeId, Kind)>,
    pub functions: Vec<(Function, NodeId)>,
    /// After the keys, a result's row holds these parts of these functions.
    pub buffer: Vec<(usize, Part, Kind)>,
}

impl Program {
    pub fn parse(words: &[i64], text: &[u8]) -> Result<Self> {
        let input = &mut Reader { words, text, nodes: 0 };
        let program = Self {
            fields: input
                .list(|input| Ok(Field { ordinal: input.size()?, layout: input.layout()? }))?,
            statistics: input.size()?,
            nodes: input.list(Reader::node)?,
            hints: input.list(Reader::id)?,
            conditions: input.list(Reader::id)?,
            optional: input.list(Reader::id)?,
            checks: input.list(Reader::id)?,
            top: input.list(Reader::top)?.pop(),
            output: input.list(Reader::size)?,
            aggregate: input.list(Reader::aggregate)?.pop(),
            explode: input.list(Reader::explode)?.pop(),
        };
        if input.words.is_empty() { Ok(program) } else { Err(MALFORMED) }
    }
}

struct Reader<'a> {
    words: &'a [i64],
    text: &'a [u8],
    nodes: usize,
}

impl Reader<'_> {
    fn word(&mut self) -> Result<i64> {
        self.words.split_off_first().copied().ok_or(MALFORMED)
    }

    fn size(&mut self) -> Result<usize> {
        self.word()?.try_into().map_err(|_| MALFORMED)
    }

    fn flag(&mut self) -> Result<bool> {
        Ok(self.word()? != 0)
    }

    fn wide(&mut self) -> Result<i128> {
        Ok(i128::from(self.word()?) << 64 | i128::from(self.word()? as u64))
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let length = self.size()?;
        Ok(self.text.split_off(..length).ok_or(MALFORMED)?.to_vec())
    }

    fn id(&mut self) -> Result<NodeId> {
        Some(self.size()?).filter(|&id| id < self.nodes).ok_or(MALFORMED)
    }

    fn choice<T: Copy>(&mut self, options: &[T]) -> Result<T> {
        options.get(self.size()?).copied().ok_or(MALFORMED)
    }

    fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.size()?).map(|_| item(self)).collect()
    }

    fn layout(&mut self) -> Result<Layout> {
        let (kind, first) = (self.choice(&Kind::ALL)?, self.size()?);
        Ok(Layout { kind, first, children: self.list(Self::layout)? })
    }

    fn top(&mut self) -> Result<Top> {
        let (key, limit) = (self.id()?, self.size()?);
        Ok(Top { key, limit, descending: self.flag()?, nulls_first: self.flag()? })
    }

    fn aggregate(&mut self) -> Result<Aggregate> {
        Ok(Aggregate {
            keys: self.list(|input| Ok((input.id()?, input.choice(&Kind::ALL)?)))?,
            functions: self.list(|input| Ok((input.function()?, input.id()?)))?,
            buffer: self.list(|input| {
                Ok((input.size()?, input.choice(&Part::ALL)?, input.choice(&Kind::ALL)?))
            })?,
        })
    }

    fn explode(&mut self) -> Result<Explode> {
        Ok(Explode { path: self.list(Self::size)?, conditions: self.list(Self::id)? })
    }

    fn function(&mut self) -> Result<Function> {
        Ok(match self.word()? {
            0 => Function::Count,
            1 => Function::Sum { limit: self.wide()? },
            2 => Function::WrappingSum,
            3 => Function::FloatSum,
            4 => Function::Extreme { greatest: self.flag()? },
            5 => Function::Moments,
            _ => return Err(MALFORMED),
        })
    }

    fn node(&mut self) -> Result<Node> {
        let node = match self.word()? {
            0 => Node::Column(self.list(Self::size)?),
            1 => Node::Presence(self.list(Self::size)?),
            2 => Node::Literal(Literal::Exact(self.wide()?)),
            3 => Node::Literal(Literal::Float(f64::from_bits(self.word()? as u64))),
            4 => Node::Literal(Literal::Text(self.bytes()?)),
            5 => Node::Null(self.id()?),
            6 => Node::Arithmetic {
                operation: self.choice(&Operation::ALL)?,
                left: self.id()?,
                right: self.id()?,
                zero_gives_null: self.flag()?,
            },
            7 => Node::Within(self.id()?, self.wide()?, self.wide()?),
            8 => Node::ToFloat {
                value: self.id()?,
                scale: self.size()? as u32,
                single: self.flag()?,
            },
            9 => Node::Truncate(self.id()?),
            10 => Node::Compare(self.choice(&Comparison::ALL)?, self.id()?, self.id()?),
            11 => Node::In(self.id()?, Set::of_numbers(self.list(Self::word)?)),
            12 => Node::In(self.id()?, Set::of_text(self.list(Self::bytes)?)),
            13 => Node::Like(self.id()?, Pattern::new(self.list(|input| input.list(Self::bytes))?)),
            14 => Node::Connect { left: self.id()?, right: self.id()?, decisive: self.flag()? },
            15 => Node::Not(self.id()?),
            16 => Node::IsNull(self.id()?),
            17 => Node::If(self.id()?, self.id()?, self.id()?),
            18 => Node::DatePart(self.id()?, self.choice(&DatePart::ALL)?),
            19 => {
                Node::LocalTime(self.id()?, self.list(|input| Ok((input.word()?, input.word()?)))?)
            }
            20 => Node::Transform(self.id()?, Transform::Upper),
            21 => Node::Transform(self.id()?, Transform::Lower),
            22 => Node::Transform(self.id()?, Transform::Substring(self.size()?, self.size()?)),
            23 => Node::Length(self.id()?),
            24 => Node::Parse { text: self.id()?, bad_gives_null: self.flag()? },
            _ => return Err(MALFORMED),
        };
        self.nodes += 1;
        Ok(node)
    }
}
