//! The registers of Spark's `approx_count_distinct`. Spark merges them and makes the estimate.

use std::ops::Range;

use super::{Accumulator, Part, Rows, vector_of};
use crate::error::Result;
use crate::scan::layout::Kind;
use crate::scan::values::{Data, MISTYPED, Values};
use crate::scan::vector::Vector;

pub const MOST_PRECISION: u32 = 18;
/// In Spark's buffer.
const REGISTERS_PER_WORD: usize = 10;
const REGISTER_BITS: usize = 6;

pub struct HyperLogLog {
    precision: u32,
    /// A byte each, one group after another.
    registers: Vec<u8>,
}

impl HyperLogLog {
    pub fn new(precision: u32) -> Result<Self> {
        let is_sound = (1..=MOST_PRECISION).contains(&precision);
        is_sound.then(|| Self { precision, registers: Vec::new() }).ok_or(MISTYPED)
    }
}

impl Accumulator for HyperLogLog {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        let precision = self.precision;
        self.registers.resize(rows.groups << precision, 0);
        let registers = &mut self.registers[..];
        rows.each(args[0].data.longs()?.iter(), &args[0].flags, |group, &hash| {
            // The first bits choose the register, which keeps where the first 1 of the rest was.
            let register =
                &mut registers[group << precision | (hash as u64 >> (64 - precision)) as usize];
            let zeros = (hash << precision).leading_zeros().min(64 - precision);
            *register = (*register).max(zeros as u8 + 1);
        });
        Ok(())
    }

    fn part(&mut self, part: Part, kind: Kind, groups: Range<usize>, _: &[i64]) -> Result<Vector> {
        let Part::Nth(word) = part else { return Err(MISTYPED) };
        let word_of = |group: usize| {
            let own = self.registers.chunks(1 << self.precision).nth(group).unwrap_or_default();
            let some = own.chunks(REGISTERS_PER_WORD).nth(word).unwrap_or_default();
            some.iter().rev().fold(0, |word, &register| word << REGISTER_BITS | i64::from(register))
        };
        vector_of(kind, Data::Exact(groups.map(word_of).collect()), Vec::new())
    }

    fn bytes(&self) -> usize {
        self.registers.capacity()
    }
}
