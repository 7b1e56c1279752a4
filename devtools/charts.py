"""Draws the charts of docs/benchmarks.md from its own tables, so that each figure stands once."""

from __future__ import annotations

import sys
from pathlib import Path

import matplotlib.pyplot as plt

# A chart's file, the start of its table's heading, and the peer.
CHARTS = [
    ("frames.svg", "| Table | Build |", "Spark's default cache"),
    ("rdd.svg", "| Shape | Build |", "tuned Kryo with LZ4"),
]
MEASURES = 3


def _table(page: str, heading: str) -> list[list[str]]:
    lines = page[page.index(heading) :].split("\n\n")[0].splitlines()
    return [[cell.strip(" *") for cell in line.strip("|").split("|")] for line in lines]


def _draw(table: list[list[str]], peer: str, file: Path) -> None:
    header, _, *rows = table
    rows = [row for row in rows if "mean" not in row[0]]
    size = (9, 1.2 + 0.28 * len(rows))
    figure, panels = plt.subplots(1, MEASURES, sharey=True, figsize=size, layout="constrained")
    for column, panel in enumerate(panels, start=1):
        gains = [float(row[column].removesuffix("x")) for row in rows]
        colours = ["#3f7fbf" if gain >= 1 else "#d9822b" for gain in gains]
        panel.barh([row[0] for row in rows], gains, color=colours)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.set_title(header[column])
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.supxlabel(f"Times better than {peer}", fontsize="medium")
    figure.savefig(file, metadata={"Date": None, "Creator": None})


def main(docs: Path) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "firesteel"})
    page = (docs / "benchmarks.md").read_text()
    for name, heading, peer in CHARTS:
        _draw(_table(page, heading), peer, docs / name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
