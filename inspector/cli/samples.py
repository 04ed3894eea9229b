"""cuinspect samples"""

import os
from pathlib import Path

import click

from inspector.cli.console import echo
from inspector.errors import InputError


@click.command()
@click.argument("folder", required=False, type=click.Path(path_type=Path), metavar="[DIR]")
def samples(folder: Path | None) -> None:
    """List the bundled samples, or copy them to DIR."""
    from importlib.resources import files

    from inspector.formats.nvcc.source_options import parse_lesson

    bundled = {
        entry.name: entry.read_bytes()
        for entry in sorted(files("inspector.samples").iterdir(), key=lambda entry: entry.name)
        if entry.name.endswith(".cu")
    }
    if folder is None:
        for name, content in bundled.items():
            echo(f"{name:<{max(map(len, bundled))}}  {parse_lesson(content.decode().splitlines())[0]}")
        return
    missing = [name for name in bundled if not os.path.lexists(folder / name)]
    for name, content in bundled.items():
        if name not in missing and not ((folder / name).is_file() and (folder / name).read_bytes() == content):
            raise InputError(f"{folder / name} exists and differs from the sample. Nothing was copied.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in missing:
        (folder / name).write_bytes(bundled[name])
    echo(f"Copied {len(bundled)} samples to {folder}.")
