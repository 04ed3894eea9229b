"""An argument that loses range or precision on its way into a kernel."""

import re
from collections.abc import Iterator

from inspector.analysis.host.execution.events import KernelCall, Narrowing
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.launches import LaunchAnalysis
from inspector.analysis.launch.parameters import kernel_parameters
from inspector.formats.scalars import BOOL, DOUBLE, FLOAT, Scalar
from inspector.ir.expr import float_constant, number_of
from inspector.ir.ranges import type_range
from inspector.ir.simplify import substitute
from inspector.lift.host.operators import conversion
from inspector.model.findings import Finding, NarrowedArgument
from inspector.model.program import Inspection
from inspector.source.literals import real_literal

_CAST = re.compile(r"_cast ?<|\b(?:char|short|int|unsigned|long|float|\w+_t) ?[(){]")


def iter_narrowings(inspection: Inspection, host: HostFacts, analysis: LaunchAnalysis) -> Iterator[Finding]:
    kernels = {kernel.symbol: (kernel, kernel_parameters(kernel)) for kernel in inspection.kernels}
    for launch in inspection.launches:
        for _, call in analysis.runs(launch) if launch.kind != "api" else ():
            kernel, parameters = next((kernels[s] for s in analysis.entries(call) if s in kernels), (None, []))
            if kernel is None or len(launch.arguments) != len(parameters):
                continue
            for index, (text, parameter) in enumerate(zip(launch.arguments, parameters, strict=True)):
                narrowing, to = call.narrowings.get(index) or _of_literal(text), parameter.scalar
                if not narrowing or not to or to == BOOL or _CAST.search(text):
                    continue
                if _loses_value(narrowing, to, call, host, analysis):
                    passed = call.invocation.arguments[index].number
                    received = number_of(host.given.quantity(passed.expression).expression, to.type) if passed else None
                    name, source = kernel.params[index].name or index + 1, narrowing.source.name
                    yield NarrowedArgument(
                        kernel.name, text, name, source, to.name, received, at=launch.at, symbols=launch.symbols
                    )


def _of_literal(text: str) -> Narrowing | None:
    """gcc converts a literal while it parses, so the dump has only the result."""
    value, source = real_literal(text), FLOAT if text.endswith(("f", "F")) else DOUBLE
    return None if value is None else Narrowing(float_constant(value, source.type), source)


def _loses_value(narrowing: Narrowing, to: Scalar, call: KernelCall, host: HostFacts, analysis: LaunchAnalysis) -> bool:
    source, value = narrowing.source, host.given.quantity(narrowing.value, call.guard).expression
    if value.value is not None:
        converted = substitute(conversion(value, source.type, to.type), {})
        return number_of(converted, to.type) != number_of(value, source.type)
    if source.is_float:
        return True
    solver, (low, high) = analysis.solver(call), type_range(to.bits, to.is_signed)
    return solver.at_most(value, high) != [] or (source.is_signed and solver.at_least(value, low) != [])
