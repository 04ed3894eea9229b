"""Which of the user's definitions a symbol stands for."""

import re
from collections import defaultdict
from collections.abc import Iterable

from inspector.analysis.source.evidence import DeviceEvidence, HostEvidence
from inspector.formats.names import Name, parse_name
from inspector.model.source import Function, Location
from inspector.source.outline import Definition, Key


class Matcher:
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
            if entity.qualifier:
                name = parse_name(symbol)
                candidates = self.by_line.get((_source_name(name), entity.at), [])
                if name.is_lambda:
                    candidates = [d for d in candidates if d.function.space != "host"] or candidates
                elif name.scope and name.template_arguments and not candidates:
                    # A member template that is defined outside its class is given the line of its prototype.
                    candidates = [d for d in self.by_name.get(_source_name(name), []) if _could_be(d, name)]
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
            # The host numbers lambdas without the device's, and may put one on an earlier line of its statement.
            if symbol in owners and not name.is_lambda:
                keys = [owners[symbol]]
            elif (place := host.calls.place(symbol)) and not name.is_lambda:
                candidates = [d for d in self.by_name.get(_source_name(name), []) if d.function.holds(place)]
                keys = [d.key for d in _closest(candidates, name)]
            else:
                candidates = self.by_name.get(_source_name(name), [])
                keys = [d.key for d in _closest([d for d in candidates if _could_be(d, name)], name)]
            for key in keys:
                known = found[key]
                found[key] = [*(known or ()), symbol] if len(keys) == 1 else known or None
        return found


def _comparable(name: str | None) -> str | None:
    """A conversion's type is spelled one way in the source and another in its symbol."""
    if name and re.match(r"operator (?!new|delete)", name):
        return "operator type"
    return name and name.replace(" ", "")


def _source_name(name: Name) -> str | None:
    return None if name.is_lambda else _comparable(name.base)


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
