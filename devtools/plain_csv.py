"""Writes CSV files as people save them again, in the one form that the demo gives to Spark.

Arguments: a directory for the copies, then the files. It prints what it found, and lastly Spark's
options as JSON. Values are copied as text, so it guesses no date and no decimal mark.
"""

from __future__ import annotations

import gzip
import json
import shutil
import sys
from pathlib import Path

import charset_normalizer
import duckdb

MOST_TITLE_LINES = 10
SAMPLE_BYTES = 1 << 20
SEPARATORS = ",;\t|"


def as_utf8(source: Path, target: Path) -> None:
    opener = gzip.open if source.suffix == ".gz" else open
    with opener(source, "rb") as file:
        found = charset_normalizer.from_bytes(file.read(SAMPLE_BYTES) + file.readline()).best()
    if found is None:
        raise ValueError("it is not text")
    encoding = "utf-8-sig" if found.encoding in ("ascii", "utf_8") else found.encoding
    with opener(source, "rt", encoding=encoding) as text, target.open("w", encoding="utf-8") as out:
        shutil.copyfileobj(text, out)


def rewrite(source: Path, target: Path) -> tuple[list[str], bool]:
    """Gives its columns, and whether some value spans lines."""
    text = target.with_suffix(".utf8")
    as_utf8(source, text)
    with text.open(encoding="utf-8") as file:
        lines = [line.rstrip("\n") for line in file.readlines(SAMPLE_BYTES)]
    if not "".join(lines).strip():
        raise ValueError("it is empty")
    options = "$1, sample_size = -1, all_varchar = true, header = true, comment = ''"
    sniffed = duckdb.execute(f"select Delimiter, SkipRows from sniff_csv({options})", [str(text)])
    separator, skipped = sniffed.fetchall()[0]
    # A spreadsheet pads its title with separators, to the width of the table.
    full = (number for number, line in enumerate(lines) if separator in line.rstrip(separator))
    skipped = max(skipped, next(full, 0))
    options += f", skip = {skipped}"
    rows = f"from read_csv({options}) where length(concat(*columns(*))) > 0"
    duckdb.execute(f"create or replace table t as {rows}", [str(text)])
    table = duckdb.table("t")
    text.unlink()
    titles = [title for line in lines[:skipped] if (title := line.strip(SEPARATORS + " "))]
    width = len(table.columns)
    is_joined = width == 1 and any(
        all(mark in line for line in lines[-3:-1]) for mark in SEPARATORS
    )
    if is_joined or len(titles) > MOST_TITLE_LINES or any(t.count(separator) for t in titles[1:]):
        raise ValueError("its lines do not all have the same number of values")
    if sum(name.startswith("column") for name in table.columns) * 2 > width:
        raise ValueError("its first line does not name its columns. Remove any title above them")
    if len(table) == 0:
        raise ValueError("it has no rows below its header")
    print(f"{source.name}: {len(table):,} rows of {', '.join(table.columns)}")
    print(f"  Its values are separated by {separator!r}.", *(f"Left out: {t!r}" for t in titles))
    table.write_csv(str(target), header=True)
    breaks = duckdb.execute("select bool_or(contains(columns(*), chr(10))) from t")
    return table.columns, any(breaks.fetchall()[0])


def main(directory: str, *sources: str) -> None:
    found = []
    for number, source in enumerate(map(Path, sources)):
        try:
            found.append(rewrite(source, Path(directory, f"part-{number}.csv")))
        except (ValueError, OSError, duckdb.Error) as cause:
            raise SystemExit(f"Cannot read {source}: {str(cause).splitlines()[0]}") from None
        if found[-1][0] != found[0][0]:
            raise SystemExit(f"{source} has other columns than {sources[0]}")
    print("A number or a date that is not written as 1234.5 or 2024-01-31 is read as text.")
    multi_line = any(spans_lines for _, spans_lines in found)
    print(json.dumps({"header": True, "inferSchema": True, "escape": '"', "multiLine": multi_line}))


if __name__ == "__main__":
    main(*sys.argv[1:])
