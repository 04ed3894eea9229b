"""Each function's space and fate. The syntax says what was declared; the compiler's files overrule it."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from inspector.analysis.evidence import DeviceEvidence, HostEvidence
from inspector.analysis.outline import Definition, Key, Outline
from inspector.formats.names import Name, parse_name
from inspector.model.source import DeviceFate, Function, HostFate, Location, Space


def settle_functions(outlines: list[Outline], host: HostEvidence, devices: list[DeviceEvidence]) -> dict[Key, Function]:
    definitions = {d.key: d for outline in reversed(outlines) for d in outline.definitions}
    present = {outline.arch: {d.key for d in outline.definitions} for outline in outlines}
    matcher = _Matcher(definitions.values())
    kept = [matcher.device_symbols(device) for device in devices]
    host_symbols = matcher.host_symbols(host, kept)
    functions: dict[Key, Function] = {}
    for outline in outlines:
        for definition in outline.definitions:
            key, function = definition.key, definition.function
            if key in functions:
                continue
            symbols = [found[key] for found in kept]
            is_kernel = any(d.kept[s].is_kernel for d, found in zip(devices, symbols, strict=True) for s in found)
            space = _true_space(definition, functions, host.hides(definition), any(symbols), is_kernel)
            is_named = _is_named_elsewhere(function, outlines)
            in_host_pass = key in present.get(None, ())
            functions[key] = replace(
                function,
                space=space,
                host=_host_fate(function, space, host, host_symbols[key], is_named)
                if in_host_pass
                else HostFate("not_in_pass"),
                device=tuple(
                    _device_fate(function, device, found, is_named)
                    if key in present.get(device.arch, ())
                    else DeviceFate(device.arch, "not_in_pass")
                    for device, found in zip(devices, symbols, strict=True)
                    if space != "host" or any(symbols)
                ),
            )
    return functions


def _true_space(
    definition: Definition, settled: dict[Key, Function], is_hidden: bool, is_kept: bool, is_kernel: bool
) -> Space:
    """A definition without qualifiers takes those of its prototype, or a lambda those of its surroundings."""
    declared = definition.function.space
    if definition.is_qualified:
        return declared
    if definition.function.name is None:
        outer = settled[definition.parent.key].space if definition.parent else declared
        return "device" if outer == "kernel" else outer
    if is_kernel:
        return "kernel"
    if is_hidden:
        return "device"
    return "host_device" if is_kept and not definition.is_constexpr else declared


def _is_named_elsewhere(function: Function, outlines: list[Outline]) -> bool:
    """Operators, constructors and lambdas are called without their name, so of them it cannot be denied."""
    name = function.name
    if name is None or not name.isidentifier() or name in function.scope:
        return True
    return any(outline.syntax.word_counts[name] > 1 for outline in outlines)


def _host_fate(
    function: Function, space: Space, host: HostEvidence, symbols: list[str] | None, is_named: bool
) -> HostFate | None:
    if host.symbols is None:
        return None
    if space == "device":
        return HostFate("placeholder", tuple(symbols or ()))
    if symbols or symbols is None:
        return HostFate("stub" if space == "kernel" else "compiled", tuple(symbols or ()))
    if is_named:
        return HostFate("no_symbol")
    return HostFate("uninstantiated" if function.is_template else "uncalled")


def _device_fate(function: Function, device: DeviceEvidence, symbols: list[str], is_named: bool) -> DeviceFate:
    if not symbols:
        if function.is_template and (not is_named or function.space == "kernel"):
            return DeviceFate(device.arch, "uninstantiated")
        return DeviceFate(device.arch, "not_kept" if is_named else "uncalled")
    own = tuple(filter(None, map(device.emitted.get, symbols)))
    inlined = tuple(dict.fromkeys(site for symbol in symbols for site in device.inlinings.get(symbol, ())))
    if own:
        kind = own[0].kind == "entry"
        return DeviceFate(device.arch, "entry" if kind else "function", tuple(f.symbol for f in own), inlined)
    if inlined:
        return DeviceFate(device.arch, "inlined", tuple(symbols), inlined)
    if not device.reachable.isdisjoint(symbols):
        return DeviceFate(device.arch, "folded", tuple(symbols))
    is_used = any(user not in symbols for symbol in symbols for user in device.users.get(symbol, ()))
    return DeviceFate(device.arch, "called_by_dead_code" if is_used else "uncalled", tuple(symbols))


def _comparable(name: str | None) -> str | None:
    """A conversion's type is spelled one way in the source and another in its symbol."""
    if name and re.match(r"operator (?!new|delete)", name):
        return "operator type"
    return name and name.replace(" ", "")


class _Matcher:
    """Ties symbols to definitions."""

    def __init__(self, definitions: Iterable[Definition]) -> None:
        self.by_name: defaultdict[str | None, list[Definition]] = defaultdict(list)
        self.by_line: defaultdict[tuple[str | None, Location], list[Definition]] = defaultdict(list)
        for definition in definitions:
            function = definition.function
            self.by_name[_comparable(function.name)].append(definition)
            for line in range(function.first_line, definition.body_line + 1):
                self.by_line[_comparable(function.name), Location(function.at.file, line)].append(definition)

    def device_symbols(self, device: DeviceEvidence) -> defaultdict[Key, list[str]]:
        found: defaultdict[Key, list[str]] = defaultdict(list)
        for symbol, entity in device.kept.items():
            if entity.is_function:
                name = parse_name(symbol)
                candidates = self.by_line.get((None if name.is_lambda else _comparable(name.base), entity.at), [])
                if name.is_lambda:
                    candidates = [d for d in candidates if d.function.space != "host"] or candidates
                for definition in _closest(candidates, name):
                    found[definition.key].append(symbol)
        return found

    def host_symbols(
        self, host: HostEvidence, kept: list[defaultdict[Key, list[str]]]
    ) -> defaultdict[Key, list[str] | None]:
        """None where a definition's symbol cannot be told from those of its overloads."""
        found: defaultdict[Key, list[str] | None] = defaultdict(list)
        owners = {symbol: key for device in kept for key, symbols in device.items() for symbol in symbols}
        for symbol in host.symbols or ():
            name = parse_name(symbol)
            if symbol in owners:
                keys = [owners[symbol]]
            elif (place := host.calls.places.get(symbol)) and not name.is_lambda:
                keys = [d.key for d in _closest(self.by_line.get((_comparable(name.base), place), []), name)]
            else:
                candidates = self.by_name.get(None if name.is_lambda else _comparable(name.base), [])
                keys = [d.key for d in _closest([d for d in candidates if _could_be(d, name)], name)]
            for key in keys:
                known = found[key]
                found[key] = [*(known or ()), symbol] if len(keys) == 1 else known or None
        return found


def _could_be(definition: Definition, name: Name) -> bool:
    function = definition.function
    if name.is_lambda:
        outer = definition.parent
        while outer and outer.function.name is None:
            outer = outer.parent
        return function.space != "device" and (not outer or outer.function.name in name.scope)
    if definition.parent:  # a member of a local class
        return name.scope[-1:] == function.scope[-1:]
    if name.parameters is None:  # main, or extern "C"
        return not function.is_template
    return name.scope == function.scope and _takes(function, len([p for p in name.parameters if p != "..."]))


def _takes(function: Function, count: int) -> bool:
    return any(parameter.is_pack for parameter in function.parameters) or len(function.parameters) == count


def _type_words(types: Iterable[str]) -> list[set[str]]:
    return [set(re.findall(r"\w+|[*&]", text)) - {"const", "struct", "__restrict__"} for text in types]


def _closest(candidates: list[Definition], name: Name) -> list[Definition]:
    """Narrow overloads by each sign that leaves at least one."""
    for fits in (
        lambda f: f.scope[-1:] == name.scope[-1:],
        lambda f: _takes(f, len(name.parameters or ())),
        lambda f: _type_words(p.type for p in f.parameters) == _type_words(name.parameters or ()),
        lambda f: f.is_template == bool(name.template_arguments),
    ):
        if len(candidates) > 1:
            candidates = [d for d in candidates if fits(d.function)] or candidates
    return candidates
