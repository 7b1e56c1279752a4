//! A running scan's calls to the JVM.

use bytemuck::{cast_slice, cast_slice_mut};
use jni::objects::JObject;
use jni::sys::{jint, jlong};
use jni::{jni_sig, jni_str};

use super::arrays::Arrays;
use super::guard::{Failure, Outcome, unsigned};
use crate::codec::{Entries, MAX_ARRAY};
use crate::error::{Error, Result};
use crate::scan::Host;

// The slots of the arrays that both sides use.
const QUESTIONS: usize = 0;
const QUESTION_ENDS: usize = 1;
const ANSWERS: usize = 2;
const ANSWER_ENDS: usize = 3;

pub struct JvmHost<'a, 'l> {
    pub arrays: Arrays<'a, 'l>,
    pub host: &'a JObject<'l>,
}

impl Host for JvmHost<'_, '_> {
    fn ask(
        &mut self,
        question: usize,
        rows: &[u8],
        ends: &[i32],
        most_bytes: usize,
        answers: &mut Entries,
    ) -> Result<()> {
        self.exchange(question, rows, ends, most_bytes, answers).map_err(for_scan)
    }

    fn may_hold(&mut self, bytes: usize) -> Result<bool> {
        let args = [(bytes as jlong).into()];
        let answer =
            self.arrays.env.call_method(self.host, jni_str!("mayHold"), jni_sig!("(J)Z"), &args);
        answer.and_then(|answer| answer.z()).map_err(|error| for_scan(error.into()))
    }
}

impl JvmHost<'_, '_> {
    fn exchange(
        &mut self,
        question: usize,
        rows: &[u8],
        ends: &[i32],
        most_bytes: usize,
        answers: &mut Entries,
    ) -> Outcome<()> {
        self.arrays.write::<i8>(QUESTIONS, cast_slice(rows), false)?;
        self.arrays.write(QUESTION_ENDS, ends, false)?;
        let args =
            [question, ends.len(), most_bytes.min(MAX_ARRAY)].map(|arg| (arg as jint).into());
        let count = self
            .arrays
            .env
            .call_method(self.host, jni_str!("answer"), jni_sig!("(III)I"), &args)?
            .i()?;
        self.read_answers(count, answers)
    }

    /// Has a `Native.RowSource` give its next rows, in the place of answers.
    pub fn take_rows(&mut self, rows: &mut Entries) -> Outcome<()> {
        let count = self
            .arrays
            .env
            .call_method(self.host, jni_str!("nextRows"), jni_sig!("()I"), &[])?
            .i()?;
        self.read_answers(count, rows)
    }

    fn read_answers(&mut self, count: jint, answers: &mut Entries) -> Outcome<()> {
        let mut ends = vec![0; unsigned(count)?];
        self.arrays.read(ANSWER_ENDS, &mut ends)?;
        let (before, length) = (answers.data.len(), unsigned(ends.last().copied().unwrap_or(0))?);
        if !ends.is_sorted()
            || ends.first().is_some_and(|&end| end < 0)
            || before + length > MAX_ARRAY
        {
            return Err(Error::TooLarge("Spark's answers are over the limit of 2 GiB").into());
        }
        answers.data.resize(before + length, 0);
        self.arrays.read::<i8>(ANSWERS, cast_slice_mut(&mut answers.data[before..]))?;
        answers.offsets.extend(ends.iter().map(|end| before as i32 + end));
        Ok(())
    }
}

/// If the JVM has raised an exception, that is what the scan's caller gets in the end.
fn for_scan(failure: Failure) -> Error {
    match failure {
        Failure::Native(error) => error,
        _ => Error::Misuse("a call to the JVM failed"),
    }
}
