"""`./dev demo --input` reads CSV as people save it, or says what is wrong."""

import gzip
import json

import pytest

from devtools import plain_csv

PLAIN = 'name,city,price\nZoë Müller,Köln,"1,5"\nRenée,Saint-Étienne; Loire,2\nJosé,Málaga,3\n'
SEMICOLONS = 'name;city;price\nZoë Müller;Köln;1,5\nRenée;"Saint-Étienne; Loire";2\nJosé;Málaga;3\n'


def rewritten(directory, content, name="t.csv"):
    (directory / name).write_bytes(content)
    plain_csv.main(str(directory), str(directory / name))
    return (directory / "part-0.csv").read_text()


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        SEMICOLONS.replace("\n", "\r\n").encode("utf-8-sig"),
        SEMICOLONS.encode("utf-16"),
        f"Sales in 2024\n\n{PLAIN}".encode(),
        f"Sales,,\n,,\n{PLAIN}".encode(),
        f"sep=;\n{SEMICOLONS};;\n".encode(),
    ],
    ids=["plain", "semicolons", "utf-16", "title", "padded title", "excel"],
)
def test_it_is_read(tmp_path, content):
    assert rewritten(tmp_path, content) == PLAIN


def test_it_is_unzipped_and_may_have_breaks_in_values(tmp_path, capsys):
    text = 'id,note\n1,"two\nlines"\n2,"say ""hi"""\n'
    assert rewritten(tmp_path, gzip.compress(text.encode()), "t.csv.gz") == text
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["multiLine"]


@pytest.mark.parametrize(
    "content, cause",
    [
        (f"{PLAIN}one,two\nAnn,Oslo,4\nBo,Rome,5\n", "Cannot read"),
        ("a,,,b,,\n1,2,3,4,5,6\n", "does not name its columns"),
        ("name,city\n", "no rows"),
    ],
    ids=["ragged", "unnamed", "empty"],
)
def test_it_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(SystemExit, match=cause):
        rewritten(tmp_path, content.encode())
