"""The manual's Python runs, and its links lead somewhere."""

import re

from devtools.toolchain import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_snippets_run(driver):
    snippets = [
        code for page in PAGES for code in re.findall(r"(?s)```python\n(.*?)```", page.read_text())
    ]
    for index, code in enumerate(snippets):
        (driver.directory / f"snippet{index}.py").write_text(code)
    # One snippet caches the files that another warms.
    driver.launcher.expect_warnings("nothing to warm", "had kept nothing of")
    output = driver.submit("snippets.py")
    assert f"ran {len(snippets)} snippets" in output and len(snippets) > 4


def test_links_lead_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"(?m)^#+ (.+)", path.read_text().lower())
                assert anchor in [
                    re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings
                ], page.name
