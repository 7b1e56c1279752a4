"""Programs that neither PyPI nor conda-forge has, installed without root."""

from __future__ import annotations

import getpass
import shutil
import subprocess
from pathlib import Path

from devtools.toolchain import cached, python_tool, run

FONTS = "<fontconfig><dir>/usr/share/fonts</dir><dir>{0}/usr/share/fonts</dir>{1}</fontconfig>"


def chromium() -> Path | None:
    """The machine's own, or else Debian's. None stands for the one that Playwright downloads."""
    own = shutil.which("chromium") or shutil.which("chromium-browser")
    if own:
        return Path(own)
    if _is_debian():
        return _from_debian("chromium", "usr/lib/chromium/chromium")
    run(python_tool("playwright"), "install", "--only-shell", "chromium")
    return None


def qemu(processor: str) -> Path:
    name = f"qemu-{processor}"
    own = shutil.which(name)
    if own is None and not _is_debian():
        raise SystemExit(f"These tests need {name} on the PATH. Install qemu-user.")
    return Path(own) if own else _from_debian("qemu-user", f"usr/bin/{name}")


def _is_debian() -> bool:
    """Not Ubuntu, whose Chromium package only installs a snap."""
    release = Path("/etc/os-release")
    return release.exists() and "ID=debian" in release.read_text().splitlines()


def _from_debian(package: str, program: str) -> Path:
    """A script that runs `program` from where `package`, and what it needs, were unpacked."""
    root = cached(f"debian-{package}", lambda directory: _unpack(package, directory))
    libraries = [*root.glob("lib/*-linux-gnu"), *root.glob("usr/lib/*-linux-gnu")]
    libraries += root.glob("usr/lib/*-linux-gnu/pulseaudio")
    (root / "fonts.conf").write_text(FONTS.format(root, f"<cachedir>{root}/fonts</cachedir>"))
    script = root / Path(program).name
    environment = f'LD_LIBRARY_PATH="{":".join(map(str, libraries))}"'
    environment += f' FONTCONFIG_FILE="{root}/fonts.conf"'
    script.write_text(f'#!/bin/sh\n{environment} exec "{root / program}" "$@"\n')
    script.chmod(0o755)
    return script


def _unpack(package: str, directory: Path) -> None:
    """apt needs no root while its lists and downloads lie in a folder of ours."""
    state = directory / "apt"
    for name in ("lists/partial", "archives/partial"):
        (state / name).mkdir(parents=True)
    settings = [f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}", "Debug::NoLocking=1"]
    settings.append(f"APT::Sandbox::User={getpass.getuser()}")
    # The machine's own hooks clean up in places that only root may write.
    (state / "apt.conf").write_text("#clear APT::Update::Post-Invoke;\n")
    apt = ["apt-get", "-qq", f"-c={state}/apt.conf", *(f"-o={setting}" for setting in settings)]
    run(*apt, "update")
    run(*apt, "install", "-y", "--download-only", "--no-install-recommends", package)
    for archive in state.glob("archives/*.deb"):
        subprocess.run(["dpkg-deb", "-x", archive, directory], check=True)
    shutil.rmtree(state)
