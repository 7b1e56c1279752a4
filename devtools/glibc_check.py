"""Fails if a library needs more than an old glibc has. Arguments: that version, and the library."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any

from elftools.elf.elffile import ELFFile

GLIBC_FILES = ("libc.so", "libm.so", "libdl.so", "libpthread.so", "librt.so", "ld-linux")


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.removeprefix("GLIBC_").split(".")]


def excesses(elf: Any, floor: str) -> Iterator[str]:
    for tag in elf.get_section_by_name(".dynamic").iter_tags("DT_NEEDED"):
        if not tag.needed.startswith(GLIBC_FILES):
            yield tag.needed
    versions = {
        version["vna_other"]: version.name
        for _, listed in elf.get_section_by_name(".gnu.version_r").iter_versions()
        for version in listed
    }
    indexes = elf.get_section_by_name(".gnu.version").iter_symbols()
    for symbol, index in zip(elf.get_section_by_name(".dynsym").iter_symbols(), indexes):
        version = versions.get(index["ndx"])
        is_required = symbol["st_shndx"] == "SHN_UNDEF" and symbol["st_info"].bind == "STB_GLOBAL"
        # The linker lets a function that the old glibc lacks through, without a version.
        if version is None and is_required:
            yield symbol.name
        elif version and not (version[:6] == "GLIBC_" and _numbers(version) <= _numbers(floor)):
            yield f"{symbol.name}@{version}"


def main(floor: str, library: str) -> None:
    with open(library, "rb") as file:
        found = list(excesses(ELFFile(file), floor))
    if found:
        raise SystemExit(f"{library} needs more than glibc {floor} has: {', '.join(found)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
