"""Puts the jars into the wheel, and builds them first when pip installs from source."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Jars(BuildHookInterface):  # type: ignore[misc]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        jars = Path(os.environ.get("FIRESTEEL_JARS") or self._build())
        for jar in jars.glob("*.jar"):
            build_data["force_include"][str(jar)] = f"firesteel/jars/{jar.name}"

    def _build(self) -> Path:
        # pip's isolation would hide the packages of the tools' own virtual environment.
        env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        env["GRADLE_OPTS"] = f"{env.get('GRADLE_OPTS', '')} -Dorg.gradle.daemon=false"
        subprocess.run([sys.executable, "dev", "dist"], cwd=self.root, env=env, check=True)
        return Path(self.root, "build", "dist")
