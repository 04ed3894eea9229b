"""Narrowing an Inspection to the kernels that `-k` names."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.model.program import Inspection, Kernel, Target

_LISTED_NAMES = 12


def matches(pattern: str, *names: str) -> bool:
    """Only `*` and `?` are special: brackets are part of C++ names."""
    expression = re.escape(pattern.replace(" ", "")).replace(r"\*", ".*").replace(r"\?", ".")
    return any(re.fullmatch(expression, name.replace(" ", "")) for name in names)


def _names(kernel: Kernel) -> tuple[str, ...]:
    return kernel.name, kernel.title, kernel.title.partition("<")[0], kernel.symbol


def select_kernels(inspection: Inspection, patterns: Sequence[str]) -> Inspection:
    kernels = inspection.kernels
    if not patterns or (inspection.failed and not kernels):
        return inspection
    chosen: set[str] = set()
    for pattern in patterns:
        found = {kernel.symbol for kernel in kernels if matches(pattern, *_names(kernel))}
        if not found:
            names = sorted({kernel.name for kernel in kernels})
            listed = ", ".join(names[:_LISTED_NAMES]) + (", ..." if len(names) > _LISTED_NAMES else "")
            raise InputError(f"{inspection.name} has no kernel {pattern!r}. Its kernels: {listed or 'none'}.")
        chosen |= found
    host = inspection.host
    return replace(
        inspection,
        targets=tuple(_narrow(target, chosen) for target in inspection.targets),
        images=tuple(replace(i, kernels=tuple(k for k in i.kernels if k.symbol in chosen)) for i in inspection.images),
        launches=tuple(launch for launch in inspection.launches if not chosen.isdisjoint(launch.symbols)),
        host=host and replace(host, stubs=tuple(stub for stub in host.stubs if stub.symbol in chosen)),
        selection=tuple(patterns),
    )


def _narrow(target: Target, chosen: set[str]) -> Target:
    """The chosen kernels, and the functions and variables that they reach."""
    needed, ptx = set(chosen), target.ptx
    if ptx:
        mentions = {f.symbol: " ".join(o for i in f.instructions for o in i.operands) for f in ptx.functions}
        mentions |= {variable.name: variable.initializer or "" for variable in ptx.variables}
        pending = list(needed)
        while pending:
            new = (set(re.findall(r"[\w$]+", mentions.get(pending.pop(), ""))) & mentions.keys()) - needed
            needed |= new
            pending.extend(new)
        ptx = replace(
            ptx,
            functions=tuple(function for function in ptx.functions if function.symbol in needed),
            variables=tuple(variable for variable in ptx.variables if variable.name in needed),
        )
    return replace(
        target,
        ptx=ptx,
        sass=target.sass and tuple(function for function in target.sass if function.symbol in needed),
        kernels=tuple(kernel for kernel in target.kernels if kernel.symbol in chosen),
    )
