//! The native half of Firesteel: column codecs, scans, the block store and its ranking.
//!
//! The JVM is the only supported caller. The modules are public for this package's tests and
//! benchmarks, and are not a stable interface.

mod bridge;
#[doc(hidden)]
pub mod codec;
mod error;
mod format;
mod memory;
#[doc(hidden)]
pub mod policy;
#[doc(hidden)]
pub mod scan;
mod spill;
#[doc(hidden)]
pub mod store;

#[doc(hidden)]
pub use error::{Error, Result};
