"""Each function's space and fate. The syntax says what was declared; the compiler's files overrule it."""

import re
from collections import defaultdict

from msgspec.structs import replace

from inspector.analysis.source.evidence import DeviceEvidence, HostEvidence
from inspector.analysis.source.matching import Matcher
from inspector.formats.graph import reachable
from inspector.formats.nvcc.device_front_end import Kept
from inspector.model.source import DeviceFate, Function, HostFate, Space
from inspector.source.outline import Definition, Key, Outline
from inspector.source.syntax import text_of

_CALLEE = re.compile(r"\b(\w+) ?[(<]")
_USED = ("function", "inlined", "folded")


def settle_functions(
    outlines: list[Outline], host: HostEvidence, devices: list[DeviceEvidence], *, is_relaxed: bool
) -> dict[Key, Function]:
    """`is_relaxed`: device code may call the host's constexpr functions."""
    witnesses = _Witnesses(outlines, host, devices, _constexpr_called_on_device(outlines, is_relaxed=is_relaxed))
    functions: dict[Key, Function] = {}
    for key, definition in witnesses.definitions.items():
        space = _true_space(definition, functions, witnesses.kept(key), is_hidden=host.hides(definition))
        is_named = _is_named_elsewhere(definition.function, outlines)
        functions[key] = replace(
            definition.function,
            space=space,
            host=witnesses.host_fate(definition, space, is_named=is_named),
            device=witnesses.device_fates(definition, space, is_named=is_named),
        )
    return functions


class _Witnesses:
    """What each pass and each of the compiler's files holds of the definitions."""

    def __init__(
        self, outlines: list[Outline], host: HostEvidence, devices: list[DeviceEvidence], evaluated: set[Key]
    ) -> None:
        self.definitions: dict[Key, Definition] = {}
        for outline in outlines:
            for definition in outline.definitions:
                self.definitions.setdefault(definition.key, definition)
        self._host = host
        self._evaluated = evaluated
        self._in_pass = {outline.arch: {d.key for d in outline.definitions} for outline in outlines}
        matcher = Matcher(self.definitions.values())
        self._device_symbols = {device: matcher.device_symbols(device) for device in devices}
        self._host_symbols = matcher.host_symbols(host, list(self._device_symbols.values()))

    def kept(self, key: Key) -> list[Kept]:
        return [device.kept[symbol] for device, symbols in self._device_symbols.items() for symbol in symbols[key]]

    def host_fate(self, definition: Definition, space: Space, *, is_named: bool) -> HostFate | None:
        if definition.key not in self._in_pass.get(None, ()):
            return HostFate("not_in_pass")
        if self._host.symbols is None:
            return None
        symbols = self._host_symbols[definition.key]
        if space == "device":
            return HostFate("placeholder", tuple(symbols or ()))
        if symbols or symbols is None:
            return HostFate("stub" if space == "kernel" else "compiled", tuple(symbols or ()))
        if is_named:
            return HostFate("no_symbol")
        return HostFate("uninstantiated" if definition.function.is_template else "uncalled")

    def device_fates(self, definition: Definition, space: Space, *, is_named: bool) -> tuple[DeviceFate, ...]:
        key, kept = definition.key, self.kept(definition.key)
        if space == "host" and not kept and key not in self._evaluated:
            return ()
        fates = []
        for device, symbols in self._device_symbols.items():
            if key in self._in_pass.get(device.arch, ()):
                fates.append(_device_fate(definition.function, device, symbols[key], is_named))
            else:
                fates.append(DeviceFate(device.arch, "not_in_pass"))
        if space == "host" and key not in self._evaluated and not any(fate.kind in _USED for fate in fates):
            return ()  # with --expt-relaxed-constexpr, the device pass keeps host lambdas that it never calls
        if definition.is_tile_code or any(entity.is_tile_code for entity in kept):
            # Tile code bypasses the PTX, so its absence there proves nothing.
            return tuple(fate for fate in fates if fate.kind in ("function", "inlined"))
        return tuple(fates)


def _true_space(definition: Definition, settled: dict[Key, Function], kept: list[Kept], *, is_hidden: bool) -> Space:
    """A definition without qualifiers takes those of its prototype, or a lambda those of its surroundings."""
    declared = definition.function.space
    if definition.is_qualified:
        return declared
    if definition.function.name is None:
        outer = settled[definition.parent.key].space if definition.parent else declared
        return "device" if outer == "kernel" else outer
    if any(entity.is_kernel for entity in kept):
        return "kernel"
    if is_hidden:
        return "device"
    if any(entity.is_tile_code for entity in kept):
        return "host_device"
    return "host_device" if kept and not definition.is_constexpr else declared


def _constexpr_called_on_device(outlines: list[Outline], *, is_relaxed: bool) -> set[Key]:
    """What the compiler evaluates for device code leaves no trace in its files, so only the syntax shows it."""
    in_device_passes = [definition for outline in outlines if outline.arch for definition in outline.definitions]
    by_name: defaultdict[str | None, dict[Key, Definition]] = defaultdict(dict)
    for definition in in_device_passes:
        if definition.is_constexpr and definition.function.space == "host":
            by_name[definition.function.name][definition.key] = definition
    if not by_name:
        return set()

    def callees(caller: Definition) -> list[Definition]:
        names = _CALLEE.findall(text_of(caller.node.child_by_field_name("body")))
        named = [callee for name in names if name in by_name for callee in by_name[name].values()]
        may_call_any = is_relaxed or caller.function.space == "host"
        return [callee for callee in named if may_call_any or callee.is_consteval]

    device_code = (definition for definition in in_device_passes if definition.function.space != "host")
    return {definition.key for definition in reachable(device_code, callees)}


def _is_named_elsewhere(function: Function, outlines: list[Outline]) -> bool:
    """Operators, constructors and lambdas are called without their name, so of them it cannot be denied."""
    name = function.name
    if name is None or not name.isidentifier() or name in function.scope:
        return True
    return any(outline.syntax.word_counts[name] > 1 for outline in outlines)


def _device_fate(function: Function, device: DeviceEvidence, symbols: list[str], is_named: bool) -> DeviceFate:
    if not symbols:
        if function.is_template and (not is_named or function.space == "kernel"):
            return DeviceFate(device.arch, "uninstantiated")
        return DeviceFate(device.arch, "not_kept" if is_named else "uncalled")
    own = tuple(filter(None, map(device.emitted.get, symbols)))
    inlined = tuple(dict.fromkeys(site for symbol in symbols for site in device.inlinings.get(symbol, ())))
    if own:
        is_entry = own[0].kind == "entry"
        return DeviceFate(device.arch, "entry" if is_entry else "function", tuple(f.symbol for f in own), inlined)
    if inlined:
        return DeviceFate(device.arch, "inlined", tuple(symbols), inlined)
    if not device.reachable.isdisjoint(symbols):
        return DeviceFate(device.arch, "folded", tuple(symbols))
    is_used = any(user not in symbols for symbol in symbols for user in device.users.get(symbol, ()))
    return DeviceFate(device.arch, "called_by_dead_code" if is_used else "uncalled", tuple(symbols))
