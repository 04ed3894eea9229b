"""A source -> a program -> what it printed."""

import re
import signal
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from inspector.api.inputs import as_file, is_source, with_file_options
from inspector.errors import InputError
from inspector.model.capture import Request
from inspector.reference.gpus import parse_archs
from inspector.render.blocks import Block, Code, Text
from inspector.toolchain.run.program import Run, build_and_run, require_linking


def run_program(path: Path, *, archs: Sequence[str], flags: Sequence[str], toolkit: Path | None, timeout: float) -> Run:

    if not is_source(path):
        raise InputError(f"{path.name} is already built. Only a source is run, so that what runs can be read.")
    return build_and_run(with_file_options(Request(path, parse_archs(archs), tuple(flags), toolkit, timeout)))


def run_program_source(
    text: str, *, name: str, archs: Sequence[str], flags: Sequence[str], toolkit: Path | None, timeout: float
) -> Run:
    with as_file(text, name) as path:
        return run_program(path, archs=archs, flags=flags, toolkit=toolkit, timeout=timeout)


def undefined_at_link(text: str, name: str, request: Request) -> list[str]:
    """The symbols that keep the text from becoming a program."""

    with as_file(text, name) as path:
        try:
            require_linking(with_file_options(replace(request, path=path)))
        except InputError as error:
            return list(dict.fromkeys(re.findall(r"undefined reference to `(.+)'", str(error))))
    return []


def output_view(run: Run, *, launches_kernels: bool) -> list[Block]:
    blocks: list[Block] = [Code(run.output) if run.output.strip() else Text("The program printed nothing.", "muted")]
    if run.status < 0:
        blocks.append(Text(f"It was ended by a signal: {signal.strsignal(-run.status)}.", "error"))
    elif run.status:
        blocks.append(Text(f"Its exit status was {run.status}.", "warning"))
    if launches_kernels and not run.had_gpu:
        blocks.append(Text("It ran on a machine with no NVIDIA GPU, so none of its kernels did.", "warning"))
    return blocks
