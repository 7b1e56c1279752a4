use std::io;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("damaged data: {0}")]
    Corrupt(&'static str),
    #[error("the block was released, or its store closed, while it was in use")]
    Stale,
    #[error("could not allocate {0} bytes of native memory")]
    OutOfMemory(usize),
    #[error("{0}")]
    TooLarge(&'static str),
    /// The caller broke a contract: a fault in Firesteel, not in the data.
    #[error("internal error: {0}")]
    Misuse(&'static str),
    #[error("internal error: a scan's program is malformed: {0}")]
    Program(String),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Fails with [`Error::Corrupt`] unless `holds`.
pub(crate) fn ensure(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Corrupt(otherwise)) }
}
