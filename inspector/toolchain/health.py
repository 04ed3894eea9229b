"""Tests each tool for `cuinspect doctor`."""

import re
from collections.abc import Iterator
from pathlib import Path

from inspector.errors import InspectorError
from inspector.model.capture import DEFAULT_TIMEOUT, Request
from inspector.model.record import Record
from inspector.toolchain import cache
from inspector.toolchain.compile.build import Build
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import OPTIONAL_TOOLS, find_toolkit, missing_tool_note


class Check(Record):
    subject: str
    text: str
    is_fine: bool = True
    is_optional: bool = False


def iter_checks(chosen: Path | None) -> Iterator[Check]:
    subject = "nvcc"
    try:
        toolkit = find_toolkit(chosen)
        with Workspace(DEFAULT_TIMEOUT) as workspace:
            yield Check(subject, f"{toolkit.version(workspace)} at {toolkit.nvcc} (from {toolkit.found_by})")
            yield Check("architectures", ", ".join(toolkit.architectures(workspace)))
            subject = "host compiler"
            request = Request(workspace.path / "trial.cu")
            request.path.write_text("__global__ void trial() {}\n")
            build = Build(request, prepare_flags(request), toolkit, workspace)
            compiler = build.plan.commands[0].argv[0]
            yield Check(
                subject,
                workspace.run([compiler, "--version"], env=build.plan.environment).output.partition("\n")[0],
            )
            failure = next((step.messages for step in build.steps() if step.status), "")
            yield Check("test compile", failure.strip() or "works", not build.failed)
            for name in OPTIONAL_TOOLS:
                if path := build.toolkit.tool(name):
                    version = re.search(r"\bV([\d.]+)", workspace.run([path, "--version"]).output)
                    yield Check(name, f"{version[1] if version else 'version unknown'} at {path}")
                else:
                    yield Check(name, str(missing_tool_note(name)), is_fine=False, is_optional=True)
    except InspectorError as error:
        yield Check(subject, str(error), is_fine=False)
    yield Check("cache", f"{cache.directory()} (safe to delete)")
