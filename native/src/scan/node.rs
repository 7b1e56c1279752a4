//! The steps of an expression. They know no SQL types: the planner spells out every cast, scale and range.

use super::like::Pattern;
use super::sets::Set;

pub type NodeId = usize;

pub enum Node {
    /// A field, then the children that lead to a value. That of an array or a map is its length.
    /// Only one that is exploded has children to go on to.
    Column(Vec<usize>),
    /// Only the nulls of such a value.
    Presence(Vec<usize>),
    Literal(Literal),
    /// A null of the same sort as a literal.
    Null(NodeId),
    /// Whole numbers are exact to 128 bits, and unusual beyond.
    Arithmetic {
        operation: Operation,
        left: NodeId,
        right: NodeId,
        zero_gives_null: bool,
    },
    /// Unusual outside these bounds.
    Within(NodeId, i128, i128),
    /// From digits with that many after the point, or from a float.
    ToFloat {
        value: NodeId,
        scale: u32,
        single: bool,
    },
    Truncate(NodeId),
    Compare(Comparison, NodeId, NodeId),
    In(NodeId, Set),
    Like(NodeId, Pattern),
    /// `OR` if the value that decides it is true, or else `AND`.
    Connect {
        left: NodeId,
        right: NodeId,
        decisive: bool,
    },
    Not(NodeId),
    IsNull(NodeId),
    If(NodeId, NodeId, NodeId),
    DatePart(NodeId, DatePart),
    /// Adds to microseconds the offset that holds from each instant on. The last instant ends the table.
    LocalTime(NodeId, Vec<(i64, i64)>),
    Transform(NodeId, Transform),
    Length(NodeId),
    /// Text as a double.
    Parse {
        text: NodeId,
        bad_gives_null: bool,
    },
}

pub enum Literal {
    Exact(i128),
    Float(f64),
    Text(Vec<u8>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    /// Of whole numbers, towards zero.
    Divide,
    Remainder,
    // These take a positive whole number on the right.
    FloorDivide,
    FloorRemainder,
    /// Halves go away from zero.
    RoundDivide,
}

impl Operation {
    pub const ALL: [Self; 8] = {
        use Operation::*;
        [Add, Subtract, Multiply, Divide, Remainder, FloorDivide, FloorRemainder, RoundDivide]
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    Less,
    LessOrEqual,
}

impl Comparison {
    pub const ALL: [Self; 3] = [Self::Equal, Self::Less, Self::LessOrEqual];
}

#[derive(Clone, Copy)]
pub enum DatePart {
    Year,
    Month,
    Day,
    DayOfYear,
}

impl DatePart {
    pub const ALL: [Self; 4] = [Self::Year, Self::Month, Self::Day, Self::DayOfYear];
}

#[derive(Clone, Copy)]
pub enum Transform {
    Upper,
    Lower,
    /// The characters to skip, and the most to take.
    Substring(usize, usize),
}
