"""Compiles the sources of a program that is to run on the simulator."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from inspector.api.compiling import importing_meanwhile
from inspector.api.inputs import is_source, require_input, with_file_options
from inspector.errors import InputError
from inspector.model.capture import Request
from inspector.model.record import Record
from inspector.toolchain.process import WORKERS, Workspace
from inspector.toolchain.run.units import Unit, compile_unit


class CompiledProgram(Record):
    requests: Sequence[Request]
    units: Sequence[Unit]
    uses_cache: bool


def compile_program(paths: Sequence[Path], request: Request, *, cache: bool) -> CompiledProgram:
    """`request` applies to every source, and its own path is ignored."""
    for path in paths:
        require_source(path)
    requests = [with_file_options(replace(request, path=path)) for path in paths]
    archs = next((each.archs[-1:] for each in requests if each.archs), ())
    requests = [replace(each, archs=archs) for each in requests]
    with ThreadPoolExecutor(WORKERS) as pool, importing_meanwhile("inspector.api.running"):
        try:
            units = list(pool.map(lambda each: compile_unit(each, use_cache=cache), requests))
        except KeyboardInterrupt:
            with Workspace.all_stopped():
                pool.shutdown(cancel_futures=True)
            raise
    return CompiledProgram(requests, units, cache)


def require_source(path: Path) -> None:
    require_input(path)
    if not is_source(path):
        raise InputError(f"{path} is not a source file. cuinspect runs only programs that it compiles itself.")
