"""Each kernel's stub in full, and the registration before `main`."""

import re

from inspector.formats.brackets import LITERAL
from inspector.model.program import HostSide, Inspection, Stub
from inspector.model.source import NullLaunch
from inspector.render.blocks import Block, Code, Group, Text
from inspector.render.launch_errors import explain_error
from inspector.render.views.absence import no_kernels
from inspector.render.views.glossary import host_code, stub_glossary
from inspector.render.views.names import short_names

_PIECE = re.compile(rf"{LITERAL}|[(){{}};]|[^(){{}};\"']+|.")
_PADDING = re.compile(r"(?<=\[) | (?=[\],])")


def lay_out(code: str) -> str:
    """Adds line breaks and indentation to a function that nvcc wrote on one line."""
    lines: list[str] = []
    line, depth, parentheses = "", 0, 0
    for piece in _PIECE.findall(code):
        parentheses += (piece == "(") - (piece == ")")
        if not piece.startswith(('"', "'")):
            piece = _PADDING.sub("", piece.lstrip() if line.endswith("(") else piece)
        if piece == ";" and not line.strip() and lines:
            lines[-1] += piece
            continue
        line = (line.rstrip() if piece in ");" else line) + piece
        if piece in "{};" and not parentheses:
            depth -= piece == "}"
            lines.append("    " * depth + line.strip())
            depth += piece == "{"
            line = ""
    return "\n".join(filter(None, [*lines, line.strip()]))


def stub_view(inspection: Inspection) -> list[Block]:
    host = inspection.host
    if host is None:
        return [no_kernels(inspection)]
    stubs = {stub.symbol: stub for stub in host.stubs}
    kernels = [kernel for kernel in inspection.kernels if kernel.symbol in stubs]
    nulls = [n for n in host.null_launches if not inspection.selection or not stubs.keys().isdisjoint(n.entries)]
    bypassed = {entry for null in nulls if null.is_built for entry in null.entries}
    names = short_names(inspection.kernels)
    groups: list[Block] = [*map(_null_group, nulls)]
    for index, kernel in enumerate(kernels):
        blocks = _stub_blocks(stubs[kernel.symbol], is_bypassed=kernel.symbol in bypassed)
        groups.append(Group(f"The stub of `{names[kernel.symbol]}`", blocks, folded=index > 0, symbol=kernel.symbol))
    return [
        Text(f"From `{host.stub_name}`, with line breaks added.", "muted"),
        *(groups or [no_kernels(inspection)]),
        *([] if inspection.selection else [_registration(host)]),
        *stub_glossary(host_code(host, with_registration=not inspection.selection)),
    ]


def _null_group(null: NullLaunch) -> Group:
    code = [Text("The wrapper that the host calls, from `.cudafe1.cpp`:"), Code(lay_out(null.code), "cuda")]
    cause, advice = explain_error(null)
    blocks = (Text(cause, "error"), *(code if null.code else ()), Text(advice))
    return Group(f"A launch of `{null.title}` fails, because it reaches no stub", blocks)


def _stub_blocks(stub: Stub, *, is_bypassed: bool) -> tuple[Block, ...]:
    caller = "On the host, the kernel's name refers to this function, which only calls the stub:"
    if is_bypassed:
        caller = "This wrapper would call the stub, but the kernel's host function never calls it:"
    elif "__wrapper__device_stub" in stub.callers:
        caller = "A template adds one more call. The kernel's host function calls this wrapper, which calls the stub:"
    blocks: list[Block] = [
        Text(caller),
        Code(lay_out(stub.callers), "cuda"),
        Text("The stub, as generated:"),
        Code(lay_out(stub.text), "cuda"),
    ]
    if stub.expanded:
        blocks += [
            Text("The same stub, with its macros expanded from this toolkit's headers:"),
            Code(lay_out(stub.expanded), "cuda"),
        ]
    return (
        *blocks,
        Text("Before `main`, this call registers the host function as the kernel's handle:"),
        Code(stub.registration, "cuda"),
    )


def _registration(host: HostSide) -> Group:
    blocks: list[Block] = [
        Text("A constructor registers the fatbin, each kernel and each variable with the runtime:"),
        Code(lay_out(host.registration), "cuda"),
    ]
    if host.registration_expanded:
        blocks += [Text("With its macros expanded:"), Code(lay_out(host.registration_expanded), "cuda")]
    return Group("Registration before `main`", tuple(blocks), folded=True)
