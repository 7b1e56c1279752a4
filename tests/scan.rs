//! Runs the printed programs of `tests/programs` on a table of a long, a string and an array.

use firesteel::codec::{BatchWriter, Column, Compression, Entries, Memo};
use firesteel::scan::{Collector, Host, Progress, Scan, Source, role};
use firesteel::{Error, Result};

const FILTER: &str = include_str!("programs/filter.json");
const TOP: &str = include_str!("programs/top.json");
const EXPLODE: &str = include_str!("programs/explode.json");
const UNUSUAL: &str = include_str!("programs/unusual.json");
const USER_FUNCTION: &str = include_str!("programs/user_function.json");

type Row<'a> = (i64, &'a str, &'a [i64]);

/// It negates a long, and fails on 13.
struct Negating {
    asked: Vec<i64>,
    most_bytes: usize,
}

impl Host for Negating {
    fn ask(
        &mut self,
        _: usize,
        rows: &[u8],
        _: &[i32],
        _: usize,
        answers: &mut Entries,
    ) -> Result<()> {
        for row in rows.chunks(16) {
            self.asked.push(word(row, 1));
            if word(row, 1) == 13 {
                return answers.push(&[]);
            }
            answers.push(bytemuck::cast_slice(&[0, -word(row, 1)]))?;
        }
        Ok(())
    }

    fn may_hold(&mut self, bytes: usize) -> Result<bool> {
        Ok(bytes <= self.most_bytes)
    }
}

fn word(row: &[u8], index: usize) -> i64 {
    bytemuck::pod_read_unaligned(&row[index * 8..][..8])
}

fn encoded(rows: &[Row]) -> Result<Vec<u8>> {
    let (mut texts, mut bytes, mut statistics) =
        (Entries::default(), Vec::new(), Collector::default());
    rows.iter().try_for_each(|row| texts.push(row.1.as_bytes()))?;
    let longs: Vec<i64> = rows.iter().map(|row| row.0).collect();
    let lengths: Vec<i32> = rows.iter().map(|row| row.2.len() as i32).collect();
    let items: Vec<i64> = rows.iter().flat_map(|row| row.2.to_vec()).collect();
    let (no_nulls, highs) = (Column::Bytes(&[]), vec![0; items.len()]);
    let mut writer = BatchWriter::new(&mut bytes, 11, Compression::Auto);
    for (role, column) in [
        (role::NULLS, no_nulls),
        (role::VALUES, Column::Longs(&longs)),
        (role::NULLS, no_nulls),
        (role::VALUES, Column::Strings(texts.strings())),
        (role::NULLS, no_nulls),
        (0, Column::Ints(&lengths)),
        (0, no_nulls),
        (0, Column::Longs(&items)),
        (0, Column::Longs(&highs)),
    ] {
        writer.push(column, &mut Memo::new())?;
        statistics.observe(role, column);
    }
    for column in statistics.finish()? {
        writer.push(column.column(), &mut Memo::new())?;
    }
    Ok(bytes)
}

#[derive(Default)]
struct Outcome {
    rows: Vec<Vec<u8>>,
    asked: Vec<i64>,
    skipped: usize,
    has_failed: bool,
}

impl Outcome {
    fn field(&self, ordinal: usize) -> Vec<i64> {
        self.rows.iter().map(|row| word(row, 1 + ordinal)).collect()
    }
}

fn run(program: &str, batches: &[&[Row]], most_bytes: usize) -> Result<Outcome> {
    let (mut scan, mut outcome) = (Scan::new(program.as_bytes(), Vec::new())?, Outcome::default());
    let mut host = Negating { asked: Vec::new(), most_bytes };
    for batch in batches.iter().map(Some).chain([None]) {
        match batch {
            Some(rows) => {
                let is_wanted = scan.feed(Source::Bytes(encoded(rows)?), rows.len(), 1 << 20)?;
                outcome.skipped += usize::from(!is_wanted);
            }
            None => scan.finish(true),
        }
        let mut progress = scan.advance(&mut host)?;
        while let Progress::Rows(_) = progress {
            let (run, ends) = scan.next_rows()?;
            let starts = [0].into_iter().chain(ends.clone());
            outcome.rows.extend(
                starts.zip(&ends).map(|(start, &end)| run[start as usize..end as usize].to_vec()),
            );
            if ends.is_empty() {
                progress = scan.advance(&mut host)?;
            }
        }
        if progress == Progress::Failed {
            outcome.has_failed = true;
            break;
        }
    }
    Ok(Outcome { asked: host.asked, ..outcome })
}

fn longs(numbers: &[i64]) -> Vec<Row<'static>> {
    numbers.iter().map(|&number| (number, "", &[][..])).collect()
}

#[test]
fn a_filter_skips_batches_and_drops_rows() {
    let later: &[Row] = &[(6, "a-b", &[]), (5, "a-b", &[]), (7, "ab", &[1]), (8, "xaébx", &[2, 3])];
    let outcome = run(FILTER, &[&[(5, "a-b", &[])], later], usize::MAX).unwrap();
    assert_eq!((outcome.field(0), outcome.skipped), (vec![6, 8], 1));
}

#[test]
fn top_rows_keep_their_order_and_their_ties() {
    let first: &[Row] = &[(1, "a1", &[]), (9, "b1", &[]), (4, "a2", &[]), (2, "a3", &[])];
    let second: &[Row] = &[(4, "a4", &[]), (3, "b2", &[]), (7, "a5", &[])];
    assert_eq!(run(TOP, &[first, second], usize::MAX).unwrap().field(0), [9, 4, 4, 3, 7]);
}

#[test]
fn groups_leave_in_parts_once_they_may_not_stay() {
    let long: Vec<i64> = (0..25_000).collect();
    let rows: &[Row] = &[(0, "x", &long), (0, "y", &[]), (0, "x", &[5])];
    let whole = run(EXPLODE, &[rows], usize::MAX).unwrap();
    assert_eq!((whole.field(1), whole.field(2)), (vec![25_001, 1], vec![312_487_505, 0]));
    let parts = run(EXPLODE, &[rows], 0).unwrap();
    assert_eq!(parts.field(1), [10_240, 10_240, 4521, 1]);
    assert_eq!(parts.field(2).iter().sum::<i64>(), 312_487_505);
}

#[test]
fn spark_is_asked_once_about_each_unusual_value() {
    let outcome =
        run(UNUSUAL, &[&longs(&[2, 10, 3, 10, 11]), &longs(&[11, 9])], usize::MAX).unwrap();
    assert_eq!(
        (outcome.field(0), outcome.asked),
        (vec![4, -10, 9, -10, -11, -11, 81], vec![10, 11])
    );
}

#[test]
fn the_rows_before_a_failure_come_out_and_no_later_row_is_asked_about() {
    for (program, first) in [(UNUSUAL, 4), (USER_FUNCTION, -2)] {
        let outcome =
            run(program, &[&longs(&[2, 10, 10, 13, 12]), &longs(&[14])], usize::MAX).unwrap();
        assert_eq!((outcome.field(0), outcome.has_failed), (vec![first, -10, -10], true));
        assert_eq!(outcome.asked.last(), Some(&13));
    }
}

#[test]
fn a_program_whose_types_do_not_agree_is_refused() {
    for (from, to) in [
        (r#""args": [3, 0]"#, r#""args": [3, 1]"#),
        (r#""args": [3, 0]"#, r#""args": [3, 5]"#),
        (r#"{"Filter": 4}"#, r#"{"Filter": 3}"#),
        (r#""path": [0]"#, r#""path": [1]"#),
        (r#""path": [2]"#, r#""path": [2, 0]"#),
        (r#""first": 6"#, r#""first": 7"#),
        (r#""less""#, r#""lesser""#),
        (r#""Rows": [0"#, r#""Rows": [6"#),
    ] {
        let changed = FILTER.replace(from, to);
        assert!(
            matches!(Scan::new(changed.as_bytes(), Vec::new()), Err(Error::Program(_))),
            "{to}"
        );
    }
}
