"""Instantiations of a kernel template whose host function launches nothing, and why.

The host's `k<T>` calls `__wrapper__device_stub_k<T>`, a template whose body is `cudaLaunchKernel(0, 0, 0, 0, 0, 0)`.
The stub file specialises it for each instantiation that the device pass made, with the parameters of the kernel's
first declaration. Where no specialisation matches the call, that body runs.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from inspector.analysis.source.evidence import WRAPPER, HostEvidence
from inspector.formats.names import Name, parse_name
from inspector.model.source import NullLaunch, QualifierMismatch
from inspector.source.scopes import Binding, Scopes

_QUALIFIER = re.compile(r"\b(?:const|volatile|__restrict)")
_NULL_WRAPPER = re.compile(rf"template ?<[^;{{}}]*\b{WRAPPER}(\w+)\([^;{{}}]*\{{ ?::cudaLaunchKernel\(0[^}}]*\}}")


def iter_null_launches(host: HostEvidence, entries: Iterable[str], scopes: Scopes) -> Iterator[NullLaunch]:
    if not host.direct_launchers:
        return
    built: defaultdict[str, dict[str, Name]] = defaultdict(dict)
    for entry in entries:
        built[parse_name(entry).base][entry] = parse_name(entry)
    # An extended lambda has one name on the host and another in the entry, so wrappers are compared with wrappers.
    specialised = {_identity(parse_name(s)) for s in host.wrappers - host.direct_launchers}
    for symbol in sorted(host.direct_launchers):
        name = parse_name(symbol)
        kernel, title = name.base.removeprefix(WRAPPER), name.title.replace(WRAPPER, "")
        # An optimised object has the wrapper inlined into the kernel's host function.
        if symbol not in host.wrappers and not (name.template_arguments and name in built[kernel].values()):
            continue
        own = tuple(entry for entry, other in built[kernel].items() if _identity(other) == _identity(name))
        is_built = bool(own) or _identity(name) in specialised
        mismatch = _mismatch(kernel, scopes) if is_built else None
        code = _wrapper_code(host, symbol, kernel)
        yield NullLaunch(symbol, kernel, title, is_built, own or tuple(built[kernel]), code, mismatch)


def _identity(name: Name) -> tuple[str, int]:
    return name.title.replace(WRAPPER, ""), len(name.parameters or ())


def _mismatch(kernel: str, scopes: Scopes) -> QualifierMismatch | None:
    functions = [binding for binding in scopes.bindings(kernel) if binding.parameters]
    prototypes = [binding for binding in functions if binding.owner.type == "declaration"]
    definitions = [binding for binding in functions if binding.owner.type == "function_definition"]
    found = (_difference(prototype, definition, scopes) for definition in definitions for prototype in prototypes)
    return next(filter(None, found), None)


def _difference(prototype: Binding, definition: Binding, scopes: Scopes) -> QualifierMismatch | None:
    declared, defined = ([scopes.syntax.written(node) for node in b.parameters or ()] for b in (prototype, definition))
    if len(declared) != len(defined):
        return None
    for first, second in zip(declared, defined, strict=True):
        if _own_qualifiers(first) != _own_qualifiers(second):
            here, there = (scopes.syntax.locate(binding.name.start_byte) for binding in (prototype, definition))
            return QualifierMismatch(first, here, second, there)
    return None


def _own_qualifiers(parameter: str) -> set[str]:
    """Not those of what it points to."""
    return set(_QUALIFIER.findall(parameter.partition("=")[0].rpartition("*")[2]))


def _wrapper_code(host: HostEvidence, symbol: str, kernel: str) -> str:
    place = host.calls.place(symbol)
    rows = [host.rows.get(place, "")] if place else [row for row in host.rows.values() if WRAPPER + kernel in row]
    return next((match[0] for row in rows for match in _NULL_WRAPPER.finditer(row) if match[1] == kernel), "")
