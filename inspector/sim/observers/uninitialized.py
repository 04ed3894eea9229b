"""Finds uses of values that nothing wrote. Loading one is no mistake, and neither is moving it about within a block."""

from typing import Literal

import numpy as np

from inspector.sim.events import Access, Event
from inspector.sim.observers.check import Check, Observation, Witness, witness
from inspector.sim.values import Unknown, Value, spread, taint_of, worst_taint

Use = Literal["branch", "address", "value", "store"]


class UninitializedUse(Observation):
    user: Witness
    use: Use
    taint: int  # `Memory.uninitialized_origin` says where the value was read


class UninitializedCheck(Check):
    def on_uninitialized_use(self, event: Event, use: Use, value: Value) -> None:
        taint = worst_taint(value)
        key = taint, use == "store"
        if not event.doubt and key not in self.found and "exch" not in event.operation.opcode.modifiers:
            lane = spread(taint_of(value), event.threads.size, np.uint8).argmax()
            self.found[key] = UninitializedUse(witness(event, int(lane)), use, taint)

    def on_access(self, access: Access) -> None:
        if access.space == "global":
            for value in access.values:
                if worst_taint(value) >= Unknown.UNINITIALIZED:
                    self.on_uninitialized_use(access, "store", value)
