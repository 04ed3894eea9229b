"""Links compiled units against the stand-in runtime, and runs the program."""

import re
from collections.abc import Sequence
from contextlib import closing

from inspector.formats.binary.host_object import HostObject
from inspector.formats.c_header import CHeader
from inspector.model.capture import Request
from inspector.model.run import Run
from inspector.runtime.context import Context
from inspector.runtime.device import Device
from inspector.runtime.device_code import ProgramCode
from inspector.runtime.errors import RunStoppedError
from inspector.runtime.host import Host
from inspector.runtime.monitor import Watchdog
from inspector.runtime.server import Server
from inspector.runtime.shim import shim_source
from inspector.runtime.watching import Watcher
from inspector.toolchain.process import Workspace
from inspector.toolchain.run.child import RunOptions, start_child
from inspector.toolchain.run.link import Linker
from inspector.toolchain.run.symbolizer import symbolizer_for
from inspector.toolchain.run.units import Unit

_MAKES_STREAMS = re.compile(r"cudaStreamCreate\w*|\w+_pt[sd][sz]")


def simulate_program(
    name: str, units: Sequence[Unit], request: Request, options: RunOptions, watch: Watcher, *, use_cache: bool
) -> Run:
    """`request` gives the toolkit and the flags for linking."""
    code = ProgramCode([unit.capture for unit in units], request)
    run = Run(name, code.arch, diagnostics=code.diagnostics)
    objects = [unit.object for unit in units if unit.object is not None]
    if len(objects) < len(units):
        return run
    symbols = [HostObject(data).symbols for data in objects]
    undefined = {name for each in symbols for name in each.imports} - {
        name for each in symbols for name in each.exports
    }
    with Workspace(request.timeout) as workspace, closing(Host()) as host:
        linker = Linker(request, workspace)
        program = linker.link(name, objects, shim_source(undefined), use_cache=use_cache)
        types = CHeader(linker.header("driver_types.h"), "driver_types.h")
        device = Device(
            code.arch, CHeader(linker.header("cuda_runtime_api.h"), "cuda_runtime_api.h").define("CUDART_VERSION")
        )
        with (
            symbolizer_for(program, workspace) as symbolizer,
            start_child(program, options, workspace, host.environment, host.descriptors) as child,
        ):
            watchdog = Watchdog(child, options)
            context = Context(host, device, types, code, watchdog)
            context.has_streams = any(map(_MAKES_STREAMS.fullmatch, undefined))
            context.watch = watch
            server = Server(context, symbolizer.locate)
            status, stop = None, None
            try:
                host.serve(server.handle)
                status = child.wait()
            except RunStoppedError as error:
                stop = error
    if child.exceeded and not stop:
        status, stop = None, RunStoppedError(watchdog.note("the host code"))
    if status is not None and status >= 0:
        server.report_lost_output()
    return Run(
        name,
        code.arch,
        status,
        child.text("stdout"),
        child.text("stderr"),
        child.text("stdout", "stderr"),
        stop.unsupported if stop else None,
        stop.note if stop else None,
        code.diagnostics,
        tuple(context.findings.values()),
        tuple(context.launches),
        tuple(context.calls),
        (*context.notes, *dict.fromkeys(note for _, note in context.untouched_notes.values())),
    )
