"""Instantiations of a kernel template whose host function launches nothing, and why.

The host's `k<T>` calls `__wrapper__device_stub_k<T>`, a template whose body is `cudaLaunchKernel(0, 0, 0, 0, 0, 0)`.
The stub file specialises it for each instantiation that the device pass made, with the parameters of the kernel's
first declaration. Where no specialisation matches the call, that body runs.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from inspector.analysis.source.evidence import WRAPPER, HostEvidence
from inspector.cxx.scopes import Binding, Scopes
from inspector.formats.names import Name, parse_name
from inspector.model.source import Location, NullLaunch

_QUALIFIER = re.compile(r"\b(?:const|volatile|__restrict)")
_NULL_WRAPPER = re.compile(rf"template ?<[^;{{}}]*\b{WRAPPER}(\w+)\([^;{{}}]*\{{ ?::cudaLaunchKernel\(0[^}}]*\}}")
_MOST_LISTED = 3
_MATCH_QUALIFIERS = "Give each parameter the same `const` and `__restrict__` in the declaration and in the definition."

_Cause = tuple[str, str, tuple[Location, ...]]  # with its advice, and the lines that it speaks of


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
        cause, advice, lines = _mismatch(kernel, scopes) if is_built else _unbuilt(title, built[kernel].values())
        code = _wrapper_code(host, symbol, kernel)
        yield NullLaunch(symbol, kernel, title, is_built, own or tuple(built[kernel]), code, cause, advice, lines)


def _identity(name: Name) -> tuple[str, int]:
    return name.title.replace(WRAPPER, ""), len(name.parameters or ())


def _unbuilt(title: str, built: Iterable[Name]) -> _Cause:
    others = sorted({f"`{name.title}`" for name in built})
    only = f" (it has only {', '.join(others)})" if 0 < len(others) <= _MOST_LISTED else ""
    return (
        f"The host pass instantiates `{title}`, but the device pass does not{only}.",
        "Make the launch and its template arguments the same with and without `__CUDA_ARCH__`, "
        f"or instantiate `{title}` explicitly where both passes see it.",
        (),
    )


def _mismatch(kernel: str, scopes: Scopes) -> _Cause:
    functions = [binding for binding in scopes.bindings(kernel) if binding.parameters]
    prototypes = [binding for binding in functions if binding.owner.type == "declaration"]
    for definition in (binding for binding in functions if binding.owner.type == "function_definition"):
        for prototype in prototypes:
            if difference := _difference(prototype, definition, scopes):
                return difference
    return f"The parameter types in nvcc's stub for `{kernel}` do not match its definition.", _MATCH_QUALIFIERS, ()


def _difference(prototype: Binding, definition: Binding, scopes: Scopes) -> _Cause | None:
    declared, defined = ([scopes.syntax.written(node) for node in b.parameters or ()] for b in (prototype, definition))
    for first, second in zip(declared, defined, strict=True) if len(declared) == len(defined) else ():
        if _own_qualifiers(first) != _own_qualifiers(second):
            cause = (
                f"The template is declared with `{first}` but defined with `{second}`, "
                "and nvcc's stub matches only the declaration."
            )
            lines = tuple(scopes.syntax.locate(binding.name.start_byte) for binding in (prototype, definition))
            return cause, _MATCH_QUALIFIERS, lines
    return None


def _own_qualifiers(parameter: str) -> set[str]:
    """Not those of what it points to."""
    return set(_QUALIFIER.findall(parameter.partition("=")[0].rpartition("*")[2]))


def _wrapper_code(host: HostEvidence, symbol: str, kernel: str) -> str:
    place = host.calls.place(symbol)
    rows = [host.rows.get(place, "")] if place else [row for row in host.rows.values() if WRAPPER + kernel in row]
    return next((match[0] for row in rows for match in _NULL_WRAPPER.finditer(row) if match[1] == kernel), "")
