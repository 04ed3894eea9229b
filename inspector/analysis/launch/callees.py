"""Where the host's call at a launch really leads: to which entries, or to none."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from inspector.analysis.source.evidence import HostEvidence
from inspector.formats.gimple import Edge
from inspector.formats.graph import reachable
from inspector.formats.kernel_names import kernel_names
from inspector.model.program import Stub
from inspector.model.record import Record
from inspector.model.source import NullLaunch


class Callees(Record):
    symbols: tuple[str, ...] = ()
    null_launches: tuple[NullLaunch, ...] = ()
    is_resolved: bool = False  # each of them is launched, and not just one of them


class CalleeFinder:
    def __init__(
        self, entries: list[str], stubs: Iterable[Stub], null_launches: Iterable[NullLaunch], host: HostEvidence
    ) -> None:
        self._host = host
        self._order = {symbol: index for index, symbol in enumerate(entries)}
        self._entries = {stub.name: stub.symbol for stub in stubs}
        self._null_launches = {null.function: null for null in null_launches}
        self._namesakes: defaultdict[str, list[str]] = defaultdict(list)
        for symbol in entries:
            self._namesakes[kernel_names(symbol).name].append(symbol)
        self.names = {*self._namesakes, *(null.kernel for null in self._null_launches.values())}
        called = set().union(*host.calls.callees.values()) if self._null_launches else set()
        # The host function of each of these is called by name somewhere, which accounts for its existence.
        self._explained = {callee for function in called for callee in host.calls.callees.get(function, ())}

    def follow(self, functions: set[str], *, is_shared: bool) -> Callees | None:
        """From kernels' host functions. `is_shared`: some of them may be another launch's, on the same line."""
        reached = reachable(sorted(functions), self._host.next_hops)
        symbols = {entry for function in reached if (entry := self._entries.get(self._host.name_of(function)))}
        nulls = tuple(self._null_launches[function] for function in reached if function in self._null_launches)
        count = len(symbols) + len(nulls)
        ordered = tuple(sorted(symbols, key=self._order.__getitem__))
        return Callees(ordered, nulls, count == 1 or not is_shared) if count else None

    def by_caller(self, calls: set[Edge]) -> tuple[tuple[str, tuple[str, ...]], ...]:
        """Each host function among the calls of a launch, with the entries that it reaches."""
        functions: defaultdict[str, set[str]] = defaultdict(set)
        for call in sorted(calls):
            functions[call.caller].add(call.callee)
        followed = {caller: self.follow(called, is_shared=False) for caller, called in functions.items()}
        return tuple((caller, callees.symbols) for caller, callees in followed.items() if callees)

    def by_spellings(self, written: Mapping[str, str]) -> Callees:
        """For the kernels that a pointer may hold: each as it is written, with its bare name."""
        symbols: list[str] = []
        for text, name in written.items():
            namesakes = self._namesakes.get(name, [])
            same = [symbol for symbol in namesakes if _arguments(kernel_names(symbol).title) == _arguments(text)]
            if not namesakes:
                return Callees()
            symbols += same if len(same) == 1 and _arguments(text) else namesakes
        unique = tuple(dict.fromkeys(symbols))
        return Callees(unique, (), len(unique) == 1)

    def by_name(self, name: str) -> Callees:
        symbols = tuple(self._namesakes.get(name, ()))
        return Callees(symbols, (), len(symbols) == 1)

    def by_elimination(self, name: str, *, through_stub: bool, is_only_use: bool, is_in_template: bool) -> Callees:
        """For a launch from the host that the call graph does not show. The runtime's API needs no stub."""
        nulls = tuple(
            null
            for null in self._null_launches.values()
            if null.kernel == name and null.function not in self._explained and (through_stub or not null.is_built)
        )
        bypassed = {entry for null in nulls if null.is_built for entry in null.entries}
        symbols = tuple(symbol for symbol in self._namesakes.get(name, ()) if symbol not in bypassed)
        if nulls and is_only_use and not is_in_template:  # nothing else can have instantiated it
            symbols = ()
        return Callees(symbols, nulls, len(symbols) + len(nulls) == 1)


def _arguments(title: str) -> str:
    """Template arguments tell instantiations apart only where they are written as the symbol has them."""
    return title.partition("<")[2].replace(" ", "")
