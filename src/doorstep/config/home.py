"""The home: the owner-only folder that holds the config, secret files and the default database."""

import os
from pathlib import Path

CONFIG_FILE = "doorstep.toml"


def find_home() -> Path:
    return Path(os.environ.get("DOORSTEP_HOME") or "~/.doorstep").expanduser().absolute()


def write_private(path: Path, content: str) -> None:
    """Create a file that only its owner can read. An existing one is never replaced."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(content, encoding="utf-8")
