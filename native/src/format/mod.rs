//! Byte layouts that do not depend on what the bytes mean. See docs/format.md.

pub mod batch_file;
mod column_set;
mod cursor;

pub use column_set::{ColumnSet, ColumnSetWriter};
pub use cursor::{Cursor, put_count, put_signed};
