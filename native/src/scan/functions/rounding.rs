//! Rounds a float as Spark does: by the shortest decimal that stands for it, not by its exact value.

use serde::Deserialize;

use super::{Call, Kernel};
use crate::error::Result;
use crate::scan::values::{UNUSUAL, Values, map, raise};

/// Below this, a tie has so few digits that it is the shortest decimal of its nearest double.
const LIMIT: f64 = 1e13;
const MOST_SCALE: u32 = 15;

/// The digits of a double that is rounded to `scale` places.
#[derive(Deserialize)]
pub struct Digits {
    scale: u32,
    /// Otherwise a tie goes away from zero.
    is_half_even: bool,
}

impl Kernel for Digits {
    fn apply(&self, call: &Call) -> Result<Values> {
        let floats = call[0].data.floats()?;
        let power = 10u64.pow(self.scale.min(MOST_SCALE)) as f64;
        let is_sure = |float: f64| float.abs() * power < LIMIT && self.scale <= MOST_SCALE;
        let digits = map(floats, |float| {
            // The product may be a little off, but not by so much that another tie is nearer.
            let below = (float.abs() * power).floor().min(LIMIT);
            let tie = (below + 0.5) / power;
            let tie_goes_up = !self.is_half_even || below as i64 & 1 == 1;
            let is_up = (float.abs() > tie) | (float.abs() == tie) & tie_goes_up;
            (below + f64::from(u8::from(is_up))).copysign(float) as i64
        });
        let strays = map(floats, |float| if is_sure(float) { 0 } else { UNUSUAL });
        Ok(Values::exact(digits, raise(call[0].flags.clone(), strays)))
    }
}
