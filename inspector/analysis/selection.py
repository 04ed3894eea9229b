"""Narrowing an Inspection to the kernels that `-k` names."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.formats.kernel_names import kernel_names
from inspector.lift.ptx.references import References
from inspector.model.program import Binary, Image, Inspection, Target

_LISTED_NAMES = 12


def is_named(symbol: str, pattern: str) -> bool:
    """Only `*` and `?` are special: brackets are part of C++ names."""
    glob = pattern.replace(" ", "").replace("[", "[[]")
    _, name, title = kernel_names(symbol)
    qualified, bracket, arguments = title.partition("<")
    spellings = (name, title, qualified, name + bracket + arguments, symbol)
    return any(fnmatchcase(spelling.replace(" ", ""), glob) for spelling in spellings)


def select_kernels(inspection: Inspection, patterns: Sequence[str]) -> Inspection:
    if not patterns or (inspection.failed and not inspection.kernels):
        return inspection
    chosen = _chosen(inspection, patterns)
    host, binary = inspection.host, inspection.binary
    narrowed = replace(
        inspection,
        targets=tuple(_narrow(target, chosen) for target in inspection.targets),
        images=_narrow_images(inspection.images, chosen),
        launches=tuple(launch for launch in inspection.launches if not chosen.isdisjoint(launch.related_symbols)),
        host=host and replace(host, stubs=tuple(stub for stub in host.stubs if stub.symbol in chosen)),
        binary=binary and _narrow_binary(binary, chosen),
        # A finding about no kernel, such as a bad copy, may affect any of them.
        findings=tuple(f for f in inspection.findings if not f.symbols or not chosen.isdisjoint(f.symbols)),
        checks=tuple(check for check in inspection.checks if check.symbol in chosen),
        selection=tuple(patterns),
    )
    return _with_postponed_checks(narrowed) if any(check.is_postponed for check in narrowed.checks) else narrowed


def _with_postponed_checks(inspection: Inspection) -> Inspection:
    """The chosen kernels get the budget that all had to share. Listing a library must not import the simulator."""
    from inspector.analysis.checks.static import with_checks
    from inspector.analysis.findings.collect import merge_duplicates

    checked = with_checks(inspection)
    return replace(checked, findings=merge_duplicates(checked.findings))


def select_code(inspection: Inspection, patterns: Sequence[str]) -> Inspection:
    """Narrows only the targets, so that a built file's page still lists and counts every kernel."""
    narrowed = select_kernels(inspection, patterns)
    return replace(inspection, targets=narrowed.targets, selection=narrowed.selection)


def _chosen(inspection: Inspection, patterns: Sequence[str]) -> set[str]:
    apart = inspection.binary.apart if inspection.binary else ()
    kernels = {k.symbol: k for k in (*inspection.kernels, *(k for image in apart for k in image.kernels))}
    chosen: set[str] = set()
    for pattern in patterns:
        found = {symbol for symbol in kernels if is_named(symbol, pattern)}
        if not found:
            names = sorted({kernel.name for kernel in kernels.values()})
            listed = ", ".join(names[:_LISTED_NAMES]) + (", ..." if len(names) > _LISTED_NAMES else "")
            raise InputError(f"{inspection.name} has no kernel {pattern!r}. Its kernels: {listed or 'none'}.")
        chosen |= found
    return chosen


def _narrow_images(images: tuple[Image, ...], chosen: set[str]) -> tuple[Image, ...]:
    return tuple(replace(image, kernels=tuple(k for k in image.kernels if k.symbol in chosen)) for image in images)


def _narrow_binary(binary: Binary, chosen: set[str]) -> Binary:
    host = binary.host
    return replace(
        binary,
        apart=_narrow_images(binary.apart, chosen),
        host=host and replace(host, kernels=tuple(kernel for kernel in host.kernels if kernel.symbol in chosen)),
    )


def _narrow(target: Target, chosen: set[str]) -> Target:
    """The chosen kernels, and the functions and variables that they reach."""
    needed, ptx = chosen, target.ptx
    if ptx:
        needed = References(ptx).named_from(chosen)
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
