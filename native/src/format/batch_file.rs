//! A file of a DataFrame's batches. It is a cached block, or the start of an entry of the file cache.
//!
//! Each batch is a header and a [`super::ColumnSet`]. A header with no columns ends the file.
//! Headers are numbered, so a batch that is lost, repeated or moved is found. See docs/format.md.

use bytemuck::{Pod, Zeroable, bytes_of, pod_read_unaligned};
use crc_fast::crc32_iscsi as crc32c;

use crate::error::{Result, ensure};

/// The first byte tells the file from the frames of an RDD's block, and the last is its version.
const MARK: [u8; 4] = [0xe0, b'F', b'B', 3];

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Header {
    mark: [u8; 4],
    number: u32,
    pub decoded_bytes: u64,
    pub rows: u32,
    /// Of its columns.
    pub length: u32,
    reserved: u32,
    checksum: u32,
}

impl Header {
    pub const BYTES: usize = size_of::<Self>();

    pub fn new(number: u32, rows: u32, decoded_bytes: u64, length: u32) -> Self {
        let header =
            Self { mark: MARK, number, decoded_bytes, rows, length, reserved: 0, checksum: 0 };
        Self { checksum: header.sum(), ..header }
    }

    pub fn parse(bytes: &[u8], number: u32) -> Result<Self> {
        ensure(bytes.len() == Self::BYTES, "a file of batches is cut short")?;
        let header: Self = pod_read_unaligned(bytes);
        ensure(
            header.mark == MARK && header.checksum == header.sum(),
            "a batch fails its checksum",
        )?;
        ensure(header.number == number, "a file has lost or gained batches")?;
        let fits_jvm = header.rows.max(header.length) <= i32::MAX as u32
            && header.decoded_bytes <= i64::MAX as u64;
        ensure(fits_jvm, "a batch's size is out of range")?;
        Ok(header)
    }

    pub fn bytes(&self) -> &[u8] {
        bytes_of(self)
    }

    fn sum(&self) -> u32 {
        crc32c(&self.bytes()[..Self::BYTES - 4])
    }
}

/// Each batch of a file of `length` bytes, with where its columns start.
pub fn list(
    length: usize,
    mut header_at: impl FnMut(usize, u32) -> Result<Header>,
) -> Result<Vec<(usize, Header)>> {
    let (mut batches, mut offset) = (Vec::new(), 0);
    loop {
        ensure(offset + Header::BYTES <= length, "a file of batches is cut short")?;
        let header = header_at(offset, batches.len() as u32)?;
        offset += Header::BYTES;
        if header.length == 0 {
            ensure(offset == length, "a file of batches goes on past its end")?;
            return Ok(batches);
        }
        batches.push((offset, header));
        offset += header.length as usize;
    }
}
