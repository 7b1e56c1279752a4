"""Reads the user's line, and the variable that will hold its result, from Python's stack."""

from __future__ import annotations

import dis
import os
import re
import sys
from dataclasses import dataclass
from types import FrameType

_OWN = {"firesteel", "contextlib", "py4j", "threading", "multiprocessing", "concurrent"}
# These cache for their own use, as the rest of PySpark does only when asked to.
_CACHING = re.compile(r"(pyspark\.(ml|mllib|pandas)|graphframes|delta|xgboost|sparknlp)(\.|$)")
_STORES = ("STORE_NAME", "STORE_FAST", "STORE_GLOBAL", "STORE_DEREF")


@dataclass(frozen=True)
class Caller:
    frame: FrameType
    called: str  # The library's function that the user's line called.
    library: str | None  # Set if the call came through a library that caches.

    @staticmethod
    def find() -> Caller:
        frame: FrameType = sys._getframe()
        called, library = "", None
        while frame.f_back:
            module = frame.f_globals.get("__name__", "")
            if _CACHING.match(module):
                library = (
                    type(frame.f_locals["self"]).__name__ if "self" in frame.f_locals else module
                )
            elif module.partition(".")[0] not in {"pyspark", *_OWN}:
                break
            called, frame = frame.f_code.co_name, frame.f_back
        return Caller(frame, called, library)

    @property
    def site(self) -> str:
        file, line = self.frame.f_code.co_filename, self.frame.f_lineno
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        label = getattr(getattr(shell, "compile", None), "format_code_name", lambda _: None)(file)
        cell = re.search(r"(?:In ?\[|<ipython-input-)(\d+)", f"{label} {file}")
        return f"cell {cell[1]}, line {line}" if cell else f"{os.path.basename(file)}:{line}"

    def variable(self, data: object) -> str | None:
        """If a function returns the data, what its caller calls it is the better name."""
        frame: FrameType | None = self.frame
        name, is_returned = None, True
        while frame and is_returned:
            steps = [s for s in dis.get_instructions(frame.f_code) if s.opname != "EXTENDED_ARG"]
            after = [step for step in steps if step.offset > frame.f_lasti]
            if after and after[0].opname.startswith(_STORES):
                name = _names_in(after[0])[0]
            elif frame is self.frame:
                holders = [key for key, value in frame.f_locals.items() if value is data]
                name = next((key for key in holders if not key.startswith("_")), None)
            elif not after or after[0].opname != "RETURN_VALUE":
                return None
            returns = [place for place, step in enumerate(after) if step.opname == "RETURN_VALUE"]
            is_returned = frame.f_code.co_name != "<module>" and any(
                place == 0 or (name and _names_in(after[place - 1])[-1] == name)
                for place in returns
            )
            frame = frame.f_back
        return name


def _names_in(step: dis.Instruction) -> tuple[str, ...]:
    """Newer Pythons fuse two instructions into one."""
    return step.argval if isinstance(step.argval, tuple) and step.argval else (step.argval,)
