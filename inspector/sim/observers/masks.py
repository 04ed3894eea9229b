"""Finds warp intrinsics whose mask does not match the threads that execute them."""

from collections.abc import Sequence

import numpy as np

from inspector.model.architecture import WARP_SIZE
from inspector.sim.events import Event, WarpArrival
from inspector.sim.observers.check import Observation, Witness, witness
from inspector.sim.observers.skippers import SkipperCheck
from inspector.sim.threads import ThreadId
from inspector.sim.warps import Masks


class MaskMistake(Observation):
    caller: Witness
    mask: int


class OmittedCaller(MaskMistake):
    """The caller's own lane is not in its mask."""


class AbsentThread(MaskMistake):
    """A named thread waits elsewhere."""

    thread: ThreadId


class SkippedIntrinsic(MaskMistake):
    other: Witness  # a named thread at a store


class MaskCheck(SkipperCheck):
    def on_warp_sync(self, arrivals: Sequence[WarpArrival]) -> None:
        for arrival in arrivals:
            if arrival.masks is not None and not arrival.event.doubt and arrival.event.operation not in self.found:
                self._check(arrival.event, arrival.masks, arrival.absent)

    def _check(self, event: Event, masks: Masks, absent: Masks | None) -> None:
        layout, threads = event.layout, event.threads
        if (is_omitted := (masks >> (threads % WARP_SIZE)) % 2 == 0).any():
            lane = int(is_omitted.argmax())
            self.found[event.operation] = OmittedCaller(witness(event, lane), int(masks[lane]))
        elif absent is not None:
            lane = int(np.flatnonzero(absent)[0])
            lanes = int(absent[lane])
            missing = layout.identify((threads[lane] & -WARP_SIZE) + (lanes & -lanes).bit_length() - 1)
            self.found[event.operation] = AbsentThread(witness(event, lane), int(masks[lane]), missing)
        elif layout in self.exited:
            named = np.zeros(layout.size // WARP_SIZE, np.uint32)
            named[threads // WARP_SIZE] = masks
            is_named = np.unpackbits(named.view(np.uint8), bitorder="little").view(bool)
            for lane, skipper in self.iter_skippers(event, is_named, WARP_SIZE):
                mistake = SkippedIntrinsic(witness(event, lane), int(masks[lane]), skipper)
                self.found.setdefault((event.operation, skipper.operation), mistake)
