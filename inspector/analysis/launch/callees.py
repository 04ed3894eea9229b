"""Where the host's call at a launch really leads: to which entries, or to none."""

from collections import defaultdict
from collections.abc import Iterable

from inspector.analysis.source.evidence import HostEvidence
from inspector.formats.graph import reachable
from inspector.formats.kernel_names import kernel_names
from inspector.model.program import Stub
from inspector.model.record import Record
from inspector.model.source import NullLaunch


class Callees(Record):
    symbols: tuple[str, ...] = ()
    null_launches: tuple[NullLaunch, ...] = ()
    is_resolved: bool = False  # each of them is launched, and not just one of them

    @property
    def related_symbols(self) -> tuple[str, ...]:
        return (*self.symbols, *(entry for null in self.null_launches for entry in null.entries))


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

    def kernel_functions(self) -> dict[str, Callees]:
        """Each kernel's host function, and where it leads."""
        host = self._host
        callers = (
            symbol for symbol, callees in host.calls.callees.items() if any("_device_stub_" in c for c in callees)
        )
        return {
            s: self.follow({s}, is_shared=False) or Callees()
            for s in callers
            if s not in host.wrappers and host.next_hops(s)
        }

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
