//! Variances, covariances and their relatives, by the running updates that Spark uses.
//!
//! Each operation is Spark's, in Spark's order, so that the last bits agree.

use std::ops::Range;

use super::{Accumulator, Part, Rows, vector_of};
use crate::error::Result;
use crate::scan::layout::Kind;
use crate::scan::values::{Data, MISTYPED, Values, either};
use crate::scan::vector::Vector;

/// The count, the mean, and then the sums of the second and higher powers of distances from it.
#[derive(Default)]
pub struct Moments<const NUMBERS: usize>(Vec<[f64; NUMBERS]>);

impl<const NUMBERS: usize> Accumulator for Moments<NUMBERS> {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        let states = rows.grown(&mut self.0, [0.0; NUMBERS]);
        rows.each(args[0].data.floats()?.iter(), &args[0].flags, |group, number| {
            let [count, mean, squares, higher @ ..] = &mut states[group][..] else { return };
            *count += 1.0;
            let distance = number - *mean;
            let step = distance / *count;
            *mean += step;
            *squares += distance * (distance - step);
            if let [cubes, fourths] = higher {
                let (distance2, step2) = (distance * distance, step * step);
                *cubes = *cubes - 3.0 * step * *squares + distance * (distance2 - step2);
                *fourths = *fourths - 4.0 * step * *cubes - 6.0 * step2 * *squares
                    + distance * (distance * distance2 - step * step2);
            }
        });
        Ok(())
    }

    fn part(&mut self, part: Part, kind: Kind, groups: Range<usize>, _: &[i64]) -> Result<Vector> {
        nth(&self.0, part, kind, groups)
    }

    fn bytes(&self) -> usize {
        self.0.capacity() * NUMBERS * 8
    }

    fn ends_with_partition(&self) -> bool {
        true
    }
}

/// The count, the two means, the sum of products of distances, and the two sums of their squares.
#[derive(Default)]
pub struct Comoments(Vec<[f64; 6]>);

impl Accumulator for Comoments {
    fn add(&mut self, rows: &Rows, args: &[&Values]) -> Result<()> {
        let states = rows.grown(&mut self.0, [0.0; 6]);
        let pairs = args[0].data.floats()?.iter().zip(args[1].data.floats()?);
        rows.each(pairs, &either(&args[0].flags, &args[1].flags), |group, (x, y)| {
            let [count, x_mean, y_mean, products, x_squares, y_squares] = &mut states[group];
            *count += 1.0;
            let (x_distance, y_distance) = (x - *x_mean, y - *y_mean);
            *x_mean += x_distance / *count;
            *y_mean += y_distance / *count;
            *products += x_distance * (y - *y_mean);
            *x_squares += x_distance * (x - *x_mean);
            *y_squares += y_distance * (y - *y_mean);
        });
        Ok(())
    }

    fn part(&mut self, part: Part, kind: Kind, groups: Range<usize>, _: &[i64]) -> Result<Vector> {
        nth(&self.0, part, kind, groups)
    }

    fn bytes(&self) -> usize {
        self.0.capacity() * 48
    }

    fn ends_with_partition(&self) -> bool {
        true
    }
}

fn nth<const N: usize>(
    states: &[[f64; N]],
    part: Part,
    kind: Kind,
    groups: Range<usize>,
) -> Result<Vector> {
    match part {
        Part::Nth(index) if index < N => {
            let numbers = groups.map(|group| states.get(group).map_or(0.0, |state| state[index]));
            vector_of(kind, Data::Float(numbers.collect()), Vec::new())
        }
        _ => Err(MISTYPED),
    }
}
