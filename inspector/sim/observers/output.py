"""Collects what device `printf` prints."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.sim.events import Access, Event, Observer
from inspector.sim.printf import CONVERSION
from inspector.sim.threads import ThreadId


class Printed(NamedTuple):
    thread: ThreadId
    text: str


class OutputCollector(Observer):
    def __init__(self) -> None:
        self.printed: list[Printed] = []
        self.calls_printf = False
        self.is_known = True  # whether `printed` is exactly what the simulated threads print on a GPU
        self._has_atomics = False  # their results depend on the order of threads

    def on_access(self, access: Access) -> None:
        self._has_atomics |= access.kind == "atomic" and access.space == "shared"

    def on_print(self, event: Event, texts: Sequence[str | None], format_text: str | None) -> None:
        self.calls_printf = True
        conversions = {match["type"] for match in CONVERSION.finditer(format_text or "")}
        self.is_known &= not self._has_atomics and "p" not in conversions
        for thread, text in zip(event.threads, texts, strict=True):
            if text is None or event.doubt:
                self.is_known = False
            else:
                readable = text.encode("latin-1").decode(errors="replace")
                self.printed.append(Printed(event.layout.identify(thread), readable))
