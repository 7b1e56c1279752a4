//! How the values of a SQL type lie in a batch's flat columns, and in Spark's rows.

use serde::Deserialize;

use super::values::MISTYPED;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Kind {
    Booleans,
    Bytes,
    Shorts,
    Ints,
    /// Ints that take a whole long in a row, as narrow decimals do.
    WidenedInts,
    Longs,
    Floats,
    Doubles,
    Text,
    /// A decimal's low half, and then its high half relative to the sign of the low.
    Wide,
    Nulls,
    Array,
    Map,
    Struct,
    /// Stored as a struct of months, days and microseconds.
    Interval,
    /// Stored as a struct of its value's bytes and its metadata's.
    Variant,
}

/// What kernels tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Boolean,
    Exact,
    Float,
    Text,
}

impl Kind {
    /// Its flat columns: null flags, which are empty if there is no null, then values or lengths.
    pub fn columns(self) -> usize {
        match self {
            Self::Nulls | Self::Struct | Self::Interval | Self::Variant => 1,
            Self::Wide => 3,
            _ => 2,
        }
    }

    pub fn has_items(self) -> bool {
        matches!(self, Self::Array | Self::Map)
    }

    pub fn is_nested(self) -> bool {
        matches!(self, Self::Array | Self::Map | Self::Struct | Self::Interval | Self::Variant)
    }

    /// The kind of a value that is read from a column of this one. A nested value is its bytes.
    pub fn when_read(self) -> Self {
        match self {
            Self::Nulls => Self::Booleans,
            _ if self.is_nested() => Self::Text,
            _ => self,
        }
    }

    /// Fails for a kind that only columns have.
    pub fn class(self) -> Result<Class> {
        match self {
            _ if self != self.when_read() => Err(MISTYPED),
            Self::Booleans => Ok(Class::Boolean),
            Self::Floats | Self::Doubles => Ok(Class::Float),
            Self::Text => Ok(Class::Text),
            _ => Ok(Class::Exact),
        }
    }

    /// The width of its slot in one of Spark's arrays.
    pub fn slot_bytes(self) -> usize {
        match self {
            Self::Booleans | Self::Bytes => 1,
            Self::Shorts => 2,
            Self::Ints | Self::Floats => 4,
            _ => 8,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct Layout {
    pub kind: Kind,
    /// The index of its first flat column. Its children's follow its own.
    pub first: usize,
    #[serde(default)]
    pub children: Vec<Layout>,
}

impl Layout {
    /// How many flat columns it has, with its descendants.
    pub fn width(&self) -> usize {
        self.kind.columns() + self.children.iter().map(Self::width).sum::<usize>()
    }

    /// Whether each level has the children that its kind needs, and its columns follow the last.
    pub fn is_sound(&self) -> bool {
        let kinds: Vec<_> = self.children.iter().map(|child| child.kind).collect();
        let has_its_children = match self.kind {
            Kind::Struct => true,
            Kind::Array => kinds.len() == 1,
            Kind::Map => kinds.len() == 2,
            Kind::Interval => kinds == [Kind::Ints, Kind::Ints, Kind::Longs],
            Kind::Variant => kinds == [Kind::Text, Kind::Text],
            _ => kinds.is_empty(),
        };
        let mut next = self.first.saturating_add(self.kind.columns());
        has_its_children
            && self.first < u32::MAX as usize
            && self.children.iter().all(|child| {
                let follows = child.first == next && child.is_sound();
                next += child.width();
                follows
            })
    }
}
