"""What the author of code that compiles would want to know. Nothing here is a claim about run time."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.findings.device import iter_double_literals, iter_local_arrays, iter_spills
from inspector.analysis.launch.verdicts import launch_sites
from inspector.cxx.arithmetic import BOOL, Number, Scalar, convert, scalar_named
from inspector.cxx.constants import Constants
from inspector.formats.kernel_names import kernel_names
from inspector.formats.names import parse_name
from inspector.model.architecture import Arch
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Finding, Launch, Location


def collect_findings(inspection: Inspection, host: Constants, devices: dict[Arch, Constants]) -> tuple[Finding, ...]:
    """The gravest kinds first. What several architectures or instantiations repeat is said once."""
    targets = [(t, devices[t.ptx.arch]) for t in inspection.targets if t.ptx and t.ptx.arch in devices]
    findings = [
        *(finding for launch in inspection.launches for finding in _iter_failures(launch)),
        *_iter_narrowings(inspection, host),
        *(finding for target in inspection.targets for finding in iter_spills(target)),
        *(finding for target, device in targets for finding in iter_local_arrays(target, device)),
        *(finding for target, device in targets for finding in iter_double_literals(target, device)),
        *_iter_unused_kernels(inspection, [host, *devices.values()]),
    ]
    first: dict[tuple[str, Location | None, str], Finding] = {}
    symbols: defaultdict[Finding, set[str]] = defaultdict(set)
    for finding in findings:
        said = first.setdefault((finding.kind, finding.at, finding.message), finding)
        symbols[said].update(finding.symbols)
    return tuple(replace(finding, symbols=tuple(sorted(symbols[finding]))) for finding in first.values())


def _iter_failures(launch: Launch) -> Iterator[Finding]:
    failing = [ruling for ruling in launch.rulings if ruling.verdict == "fails"]
    is_always = launch.verdict == "fails"
    if not failing or not (is_always or launch.is_resolved):
        return
    first, title, where = failing[0], launch.kernel or launch.callee, ""
    if not is_always:
        nulls = {null.function: null.title for null in launch.null_launches}
        title = nulls.get(first.symbol or "") or kernel_names(first.symbol or title).title
    if first.is_for_arch:
        where = " on " + ", ".join(str(ruling.arch) for ruling in failing if ruling.symbol == first.symbol)
    message = f"The launch of `{title}` will fail{where}."
    yield Finding("launch_fails", launch.at, message, first.reason, first.advice, launch.related_symbols)


def _iter_narrowings(inspection: Inspection, host: Constants) -> Iterator[Finding]:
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
    argument, param, arrives = launch.arguments[index], kernel.params[index], convert(value, to).value
    parameter = f"`{param.name}`" if param.name else index + 1
    result = "" if arrives is None else f": it gets {arrives:.10g}"
    return Finding(
        "narrowed_argument",
        launch.at,
        f"`{argument}` is narrowed from `{value.type.name}` to `{to.name}` at the launch of `{kernel.name}`.",
        f"Parameter {parameter} is of type `{to.name}`, and a launch converts its arguments in silence{result}.",
        f"Give the argument and the parameter one type, or cast to `{to.name}` if the loss is meant.",
        launch.symbols,
    )


def _parameter_type(kernel: Kernel, index: int) -> Scalar | None:
    """The symbol has the real types, with no alias. An `extern "C"` one has none."""
    types = parse_name(kernel.symbol).parameters or [param.type or "" for param in kernel.params]
    return scalar_named(types[index]) if index < len(types) == len(kernel.params) else None


def _narrows(value: Number, to: Scalar) -> bool:
    if to == BOOL:
        return False
    is_smaller = value.type.bits > to.bits if value.type.is_float == to.is_float else value.type.is_float
    return is_smaller and (value.value is None or convert(value, to).value != value.value)


def _iter_unused_kernels(inspection: Inspection, passes: list[Constants]) -> Iterator[Finding]:
    has_main = any(function.name == "main" for function in inspection.functions)
    for function in inspection.functions:
        name = function.name
        if function.space != "kernel" or not name or function.at.file != inspection.files[0].name:
            continue
        symbols = tuple(symbol for fate in function.device for symbol in fate.symbols)
        has_no_code = function.device and not symbols
        is_for_loading = name in symbols and not has_main  # extern "C", to be found by its name
        if not is_for_loading and not any(_is_named(name, constants) for constants in passes):
            yield Finding(
                "unused_kernel",
                function.at,
                f"Nothing in this file launches or names the kernel `{function.title}`.",
                "Its name stands only where it is declared" + (", so no code is made for it." if has_no_code else "."),
                "Launch it or remove it, unless another file uses it.",
                symbols,
            )


def _is_named(name: str, constants: Constants) -> bool:
    """In code or in a string. An explicit instantiation names a kernel too."""
    scopes = constants.scopes
    return scopes.syntax.word_counts_with_strings[name] > scopes.count_declarations(name)
