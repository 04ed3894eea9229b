"""A source -> a program -> what it printed."""

import signal
import tempfile
from collections.abc import Sequence
from pathlib import Path

from inspector.api.inputs import is_source
from inspector.api.inspecting import file_options
from inspector.errors import InputError
from inspector.formats.options import names_arch
from inspector.model.capture import Request
from inspector.reference.gpus import parse_archs
from inspector.render.blocks import Block, Code, Text
from inspector.toolchain.program import Run, build_and_run


def run_program(path: Path, *, archs: Sequence[str], flags: Sequence[str], toolkit: Path | None, timeout: float) -> Run:
    if not is_source(path):
        raise InputError(f"{path.name} is already built. Only a source is run, so that what runs can be read.")
    own = file_options(path)
    chosen = parse_archs(archs or (() if names_arch(flags) else own.archs))
    return build_and_run(Request(path, chosen, (*own.flags_from(path.parent), *flags), toolkit, timeout))


def run_program_source(
    text: str, *, name: str, archs: Sequence[str], flags: Sequence[str], toolkit: Path | None, timeout: float
) -> Run:
    with tempfile.TemporaryDirectory(prefix="cuinspect-") as folder:
        path = Path(folder, name)
        path.write_text(text, encoding="utf-8", errors="replace")
        return run_program(path, archs=archs, flags=flags, toolkit=toolkit, timeout=timeout)


def output_view(run: Run) -> list[Block]:
    blocks: list[Block] = [Code(run.output) if run.output.strip() else Text("The program printed nothing.", "muted")]
    if run.status < 0:
        blocks.append(Text(f"It was ended by a signal: {signal.strsignal(-run.status)}.", "error"))
    elif run.status:
        blocks.append(Text(f"Its exit status was {run.status}.", "warning"))
    return blocks
