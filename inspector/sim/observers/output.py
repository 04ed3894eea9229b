"""Collects what device `printf` prints."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.sim.events import Event, Observer
from inspector.sim.threads import ThreadId


class Printed(NamedTuple):
    thread: ThreadId
    text: str


class OutputCollector(Observer):
    def __init__(self) -> None:
        self.printed: list[Printed] = []
        self.calls_printf = False
        self.is_known = True  # whether `printed` is exactly what the simulated threads print

    def on_print(self, event: Event, texts: Sequence[str | None], format_text: str | None) -> None:
        self.calls_printf = True
        for thread, text in zip(event.threads, texts, strict=True):
            if text is None or event.doubt:
                self.is_known = False
            else:
                readable = text.encode("latin-1").decode(errors="replace")
                self.printed.append(Printed(event.layout.identify(thread), readable))
