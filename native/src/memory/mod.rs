//! Native memory for blocks, and the count of how much is in use.
#![allow(unsafe_code)]

mod file_map;
mod gauge;
mod pages;
mod region;
mod spare;

pub use file_map::FileMap;
pub use gauge::{Charge, Gauge};
pub use region::Region;
pub use spare::SparePages;
