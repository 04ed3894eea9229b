"""Finds `printf` conversions that the GPU does not support."""

from collections.abc import Sequence

from inspector.sim.events import Event
from inspector.sim.observers.check import Check, Observation, Witness, witness
from inspector.sim.printf import unsupported_conversion


class BadFormat(Observation):
    call: Witness
    conversion: str


class FormatCheck(Check):
    def on_print(self, event: Event, texts: Sequence[str | None], format_text: str | None) -> None:
        """Doubt does not matter here: the format is wrong whenever it is printed."""
        if conversion := unsupported_conversion(format_text or ""):
            self.found.setdefault((event.operation, event.callers), BadFormat(witness(event, 0), conversion))
