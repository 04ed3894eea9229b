"""Which types to probe, and what the probes then say."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.host.types.crossings import Crossing, CrossingTypes
from inspector.analysis.host.types.risks import is_fundamental, texts_behind
from inspector.analysis.host.types.side import Side
from inspector.analysis.signatures import parameter_types
from inspector.formats.names import parse_name
from inspector.model.architecture import Arch
from inspector.model.capture import Capture
from inspector.model.layouts import CrossingType, Deduction, Types
from inspector.model.probes import DebugBuild, DebugInfo
from inspector.model.program import Inspection, Kernel
from inspector.model.source import Location
from inspector.source.outline import Outline
from inspector.source.syntax import declared_name, text_of
from inspector.source.type_closure import TypeClosure, aliases_in, global_spelling, is_type

_NOTHING = DebugInfo((), {})


class _Subject(NamedTuple):
    spelling: str
    use: str = ""  # empty for a type that is probed only in case another leads to it
    kernel: str | None = None


class TypeProbe:
    def __init__(self, capture: Capture, outlines: list[Outline], inspection: Inspection) -> None:
        self.capture, self.inspection = capture, inspection
        self.outline, *self._device_outlines = outlines
        self._subjects = list(self._iter_subjects())
        self.spellings = tuple(dict.fromkeys(subject.spelling for subject in self._subjects))

    def read(self, build: DebugBuild) -> Types:
        host = Side(build.host or _NOTHING)
        devices = {arch: Side(info) for arch, info in build.devices}
        merged: dict[CrossingType, list[Arch]] = {}
        for arch, device in (devices or {each.arch: Side(_NOTHING) for each in self.capture.passes[:1]}).items():
            for found in self._crossing_types(host, device, arch):
                merged.setdefault(replace(found, archs=()), []).append(arch)
        crossing = tuple(replace(found, archs=tuple(archs)) for found, archs in merged.items())
        deductions = dict.fromkeys(each for device in devices.values() for each in self._iter_deductions(device))
        return Types(crossing, tuple(sorted(deductions, key=lambda each: each.at)), build.failure)

    def _iter_subjects(self) -> Iterator[_Subject]:
        scopes, texts = self.outline.scopes, []
        for kernel in self.inspection.kernels:
            for index, written in enumerate(filter(None, parameter_types(kernel))):
                if not is_fundamental(written):
                    texts += texts_behind(written, self.outline)
                    if spelling := _spelling(written):
                        yield _Subject(spelling, _parameter_use(kernel, index), kernel.symbol)
            for index, param in enumerate(kernel.params):  # the symbol has only what the device takes an alias for
                for alias in filter(None, map(global_spelling, aliases_in(param.type or "", scopes))):
                    yield _Subject(alias, _parameter_use(kernel, index), kernel.symbol)
        for variable in self.inspection.variables:
            for binding in scopes.bindings(variable.name) if variable.memory != "shared" else ():
                is_it = self.outline.syntax.locate(binding.name.start_byte) == variable.at
                if is_it and not is_fundamental(binding.type_text) and (name := global_spelling(binding)):
                    texts.append(binding.type_text)
                    yield _Subject(f"decltype({name})", f"the `__{variable.memory}__` variable `{variable.name}`")
        named = (binding for own in TypeClosure(scopes, texts).declarations.values() for binding in own)
        yield from map(_Subject, filter(None, (global_spelling(each) for each in named if is_type(each))))

    def _crossing_types(self, host: Side, device: Side, arch: Arch) -> CrossingTypes:
        types = CrossingTypes(host, device, arch, self.capture.sources)
        for crossing in self._iter_parameters(host, device, arch):
            types.add(crossing)
        numbers = {spelling: number for number, spelling in enumerate(self.spellings)}
        for spelling, use, kernel in self._subjects:
            if use:
                ours, theirs = (side.probed.get(numbers[spelling]) for side in (host, device))
                types.add(Crossing(ours, theirs, use, kernel, spelling=spelling))
        for function in device.info.functions:
            for local in function.variables:
                if device.is_lambda(device.plain(local.type)):
                    use = f"`{local.name}` in `{parse_name(function.symbol).title}`"
                    types.add(Crossing(None, local.type, use, is_device_only=True))
        return types

    def _iter_parameters(self, host: Side, device: Side, arch: Arch) -> Iterator[Crossing]:
        """A kernel's own, which reach lambdas and the other types that no probe can name."""
        stubs = {stub.symbol: stub.name for stub in self.inspection.host.stubs} if self.inspection.host else {}
        on_host = {function.name: function.parameters for function in host.info.functions}
        on_device = {function.symbol: function.parameters for function in device.info.functions}
        modules = [target.ptx for target in self.inspection.targets if target.ptx and target.ptx.arch == arch]
        declared = {entry.symbol: entry.parameters for module in modules for entry in module.entries}
        for kernel in self.inspection.kernels:
            ours, theirs = on_host.get(stubs.get(kernel.symbol, "")), on_device.get(kernel.symbol)
            if not theirs or len(theirs) != len(declared.get(kernel.symbol, ())):
                continue
            for index, parameter in enumerate(theirs):
                align = None if device.is_indirect(parameter.type) else declared[kernel.symbol][index].align
                key = ours[index].type if ours and len(ours) == len(theirs) else None
                yield Crossing(key, parameter.type, _parameter_use(kernel, index), kernel.symbol, align)

    def _iter_deductions(self, device: Side) -> Iterator[Deduction]:
        for function in device.info.functions:
            for local in function.variables:
                if local.at and (local.name, local.at) in self._autos:
                    size = None if device[device.plain(local.type)].kind == "reference" else device.size(local.type)
                    name = parse_name(function.symbol)
                    title = "a lambda" if name.is_lambda else name.title
                    yield Deduction(local.name, local.at, title, device.spelling(local.type), size)

    @cached_property
    def _autos(self) -> set[tuple[str, Location]]:
        return {
            (text_of(name), syntax.locate(name.start_byte))
            for syntax in (outline.syntax for outline in self._device_outlines)
            for placeholder in syntax.find("placeholder_type_specifier")
            for declarator in (placeholder.parent.children_by_field_name("declarator") if placeholder.parent else ())
            if (name := declared_name(declarator))
        }


def _spelling(demangled: str) -> str | None:
    """None for a lambda, and for a type that is local to a function."""
    written = demangled.replace("(anonymous namespace)::", "")
    return None if "'" in written or ")::" in written else written


def _parameter_use(kernel: Kernel, index: int) -> str:
    name = kernel.params[index].name if index < len(kernel.params) else None
    return f"parameter {f'`{name}`' if name else index + 1} of `{kernel.name}`"
