//! How the values of a SQL type lie in a batch's flat columns.

/// The JVM uses the same numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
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
}

impl Kind {
    pub const ALL: [Self; 13] = {
        use Kind::*;
        [
            Bytes,
            Shorts,
            Ints,
            WidenedInts,
            Longs,
            Floats,
            Doubles,
            Text,
            Wide,
            Nulls,
            Array,
            Map,
            Struct,
        ]
    };

    /// Its flat columns: null flags, which are empty if there is no null, then values or lengths.
    pub fn columns(self) -> usize {
        match self {
            Self::Nulls | Self::Struct => 1,
            Self::Wide => 3,
            _ => 2,
        }
    }

    pub fn has_items(self) -> bool {
        matches!(self, Self::Array | Self::Map)
    }
}

#[derive(Clone, Debug)]
pub struct Layout {
    pub kind: Kind,
    /// The index of its first flat column. Its children's follow its own.
    pub first: usize,
    pub children: Vec<Layout>,
}

/// A top-level column.
pub struct Field {
    /// Its place in the table, and so in the statistics.
    pub ordinal: usize,
    pub layout: Layout,
}
