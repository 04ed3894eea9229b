"""An argument that loses range or precision on its way into a kernel."""

from collections.abc import Iterator

from inspector.analysis.launch.verdicts import launch_sites
from inspector.analysis.signatures import parameter_types
from inspector.formats.scalars import BOOL, Scalar, scalar_named
from inspector.model.findings import Finding, NarrowedArgument
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Launch
from inspector.source.arithmetic import Number, convert
from inspector.source.constants import Constants


def iter_narrowings(inspection: Inspection, host: Constants) -> Iterator[Finding]:
    kernels = {kernel.symbol: kernel for kernel in inspection.kernels}
    for launch, site in zip(inspection.launches, launch_sites(inspection.launches, host), strict=True):
        if site is None or launch.kind == "api" or not launch.is_resolved or not launch.symbols:
            continue
        if not launch.has_code or any(argument.endswith("...") for argument in launch.arguments):
            continue
        launched = [kernels[symbol] for symbol in launch.symbols if symbol in kernels]
        for index, argument in enumerate(launch.arguments):
            value = host.evaluate(argument, site)
            if not isinstance(value, Number):
                continue
            for kernel in launched:
                if (to := _parameter_type(kernel, index)) and _narrows(value, to):
                    yield _narrowing(launch, kernel, index, value, to)
                    break


def _narrowing(launch: Launch, kernel: Kernel, index: int, value: Number, to: Scalar) -> Finding:
    return NarrowedArgument(
        kernel=kernel.name,
        argument=launch.arguments[index],
        parameter=kernel.params[index].name or index + 1,
        from_type=value.type.name,
        to_type=to.name,
        received=convert(value, to).value,
        at=launch.at,
        symbols=launch.symbols,
    )


def _parameter_type(kernel: Kernel, index: int) -> Scalar | None:
    types = parameter_types(kernel)
    return scalar_named(types[index]) if index < len(types) == len(kernel.params) else None


def _narrows(value: Number, to: Scalar) -> bool:
    if to == BOOL:
        return False
    is_smaller = value.type.bits > to.bits if value.type.is_float == to.is_float else value.type.is_float
    return is_smaller and (value.value is None or convert(value, to).value != value.value)
