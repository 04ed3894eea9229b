"""Device-links the sources of a project that are compiled with `-rdc=true`.

A folder may hold many programs. A source is linked with the rest of its CMake target, if it has one, and with the
nearest sources that define what those need.
"""

import os
import re
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from inspector.api.compiling import Compiled
from inspector.formats.binary.cubin import Cubin, LinkSymbols
from inspector.model.architecture import Arch
from inspector.model.capture import Assembly, Note, Step
from inspector.render.words import join
from inspector.toolchain.device_link import OUTPUT, DeviceLink, device_link, input_name

_QUOTED = re.compile(r"'([^']+)'")


class _Unit:
    def __init__(self, path: Path, label: str, compiled: Compiled) -> None:
        self.path, self.label, self.compiled = path, label, compiled
        capture = compiled.capture
        self.assemblies = () if capture.failed else capture.assemblies
        self.has_main = bool(capture.host_symbols and "main" in capture.host_symbols.functions)

    @cached_property
    def symbols(self) -> LinkSymbols:
        """Those of all its architectures."""
        each = [Cubin(assembly.cubin).link_symbols for assembly in self.assemblies]
        return LinkSymbols(*(frozenset().union(*sets) for sets in zip(*each, strict=True)))

    def cubin_for(self, arch: Arch) -> bytes | None:
        fitting = [a for a in self.assemblies if a.arch == arch or _is_older_sibling(a.arch, arch)]
        return max(fitting, key=lambda assembly: assembly.arch).cubin if fitting else None


class Linker:
    """Of `sources`, only those in `shown` get results. A source that could not be read maps to None."""

    def __init__(
        self, sources: Mapping[Path, Compiled | None], shown: Collection[Path], root: Path, use_cache: bool
    ) -> None:
        labels = {path: os.path.relpath(path, root) for path in sources}
        self._units = {path: _Unit(path, labels[path], compiled) for path, compiled in sources.items() if compiled}
        self._with_code = [unit for unit in self._units.values() if unit.assemblies]
        self._without_code = [labels[p] for p in sources if p not in self._units or not self._units[p].assemblies]
        self._shown, self._use_cache = shown, use_cache
        self._programs: dict[str | _Unit, tuple[_Unit, ...]] = {}
        self._links: dict[tuple[Arch, tuple[_Unit, ...]], DeviceLink] = {}

    def linked(self, path: Path) -> Compiled:
        """The source's compile, with the link's result, its error, or a note that says why there is neither."""
        unit = self._units[path]
        compiled = unit.compiled
        if not unit.assemblies:
            return compiled
        members = self._program_of(unit)
        for assembly in unit.assemblies:
            compiled = self._with_link(compiled, unit, members, assembly)
        return compiled

    def _program_of(self, unit: _Unit) -> tuple[_Unit, ...]:
        key = unit.compiled.target or unit
        if key not in self._programs:
            members = [other for other in self._with_code if (other.compiled.target or other) == key]
            self._programs[key] = self._completed(members)
        return self._programs[key]

    def _completed(self, members: list[_Unit]) -> tuple[_Unit, ...]:
        """Adds the sources that the members need, and those that they in turn need."""
        for member in members:  # which grows on the way
            for symbol in sorted(member.symbols.needed):
                if not any(symbol in other.symbols.defined for other in members):
                    members += self._providers(symbol, member, members)
            if member.symbols.indirect_callers and not member.compiled.target:
                members += self._possible_callees(members)
        return tuple(sorted(members, key=lambda member: member.label))

    def _providers(self, symbol: str, user: _Unit, members: list[_Unit]) -> list[_Unit]:
        """Loose sources that are equally near are all taken, so that a double definition is reported."""
        has_main = any(member.has_main for member in members)
        found = [u for u in self._with_code if symbol in u.symbols.defined and not (has_main and u.has_main)]

        def distance(unit: _Unit) -> tuple[bool, int]:
            return unit.has_main, len(Path(os.path.relpath(unit.path, user.path.parent)).parts)

        nearest = [unit for unit in found if distance(unit) == min(map(distance, found))]
        return nearest[:1] if any(unit.has_main or unit.compiled.target for unit in nearest) else nearest

    def _possible_callees(self, members: list[_Unit]) -> list[_Unit]:
        """A call through a pointer may reach any source that could be in the same program."""
        added: list[_Unit] = []
        for unit in self._with_code:
            taken = (*members, *added)
            if unit not in taken and not any(_cannot_link(unit, other) for other in taken):
                added.append(unit)
        return added

    def _with_link(self, compiled: Compiled, unit: _Unit, members: tuple[_Unit, ...], assembly: Assembly) -> Compiled:
        arch, capture = assembly.arch, compiled.capture
        cubins = {member: cubin for member in members if (cubin := member.cubin_for(arch))}
        if (arch, members) not in self._links:
            link = device_link(list(cubins.values()), arch, compiled.request, use_cache=self._use_cache)
            self._links[arch, members] = link
        link = self._links[arch, members]
        names = {input_name(index): member for index, member in enumerate(cubins)}
        rows = [row for row in link.messages.splitlines() if self._is_for(unit, _blamed(row, names), members)]
        if link.cubin is None and (reason := self._why_no_error(link, rows, members, arch)):
            return replace(compiled, notes=(*compiled.notes, Note(f"{unit.label} is not linked for {arch}: {reason}.")))
        messages = _QUOTED.sub(
            lambda word: f"'{names[word[1]].label}'" if word[1] in names else word[0], "\n".join(rows)
        )
        inputs = next(step.outputs for step in capture.steps if (step.stage, step.arch) == ("assemble", arch))
        command = f"nvlink --arch={arch} {' '.join(member.label for member in cubins)} -lcudadevrt -o {OUTPUT}"
        step = Step("nvlink", "link", arch, command, inputs, (OUTPUT,), int(link.cubin is None), messages)
        assemblies = tuple(replace(a, linked=link.cubin) if a.arch == arch else a for a in capture.assemblies)
        failed = capture.failed or link.cubin is None
        capture = replace(capture, steps=(*capture.steps, step), assemblies=assemblies, failed=failed)
        return replace(compiled, capture=capture)

    def _is_for(self, unit: _Unit, blamed: Collection[_Unit], members: tuple[_Unit, ...]) -> bool:
        """A message goes to the sources that it blames or, if none of those will show it, to the others."""
        shows_it = (other.path in self._shown and self._program_of(other) == members for other in blamed)
        return unit in blamed or (bool(blamed) and not any(shows_it))

    def _why_no_error(
        self, link: DeviceLink, own_rows: list[str], members: tuple[_Unit, ...], arch: Arch
    ) -> str | None:
        """Explains a failed link that is not this source's fault."""
        absent = [*self._without_code, *(member.label for member in members if not member.cubin_for(arch))]
        if absent and "Undefined reference" in link.messages:
            return f"what it needs may be in {join(absent, 3)}, for which there is no cubin"
        has_own_error = any(re.match(r"nvlink (error|fatal)", row) for row in own_rows)
        return None if has_own_error else "another source has a link error"


def _is_older_sibling(built: Arch, arch: Arch) -> bool:
    return built.suffix != "a" and built.number // 10 == arch.number // 10 and built.number <= arch.number


def _cannot_link(one: _Unit, other: _Unit) -> bool:
    return (one.has_main and other.has_main) or not one.symbols.strong.isdisjoint(other.symbols.strong)


def _blamed(message: str, inputs: Mapping[str, _Unit]) -> Collection[_Unit]:
    """The sources that a message of nvlink's is about: those that it names, or that define a symbol that it names."""
    words = _QUOTED.findall(message)
    named = [inputs[word] for word in words if word in inputs]
    defining = [unit for unit in inputs.values() if any(word in unit.symbols.defined for word in words)]
    return named or defining or (() if "merge_elf failed" in message else inputs.values())
