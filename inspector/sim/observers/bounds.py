"""Finds accesses outside their allocation or array."""

import numpy as np
from msgspec import Struct

from inspector.ir.operations import Operation
from inspector.sim.events import Access, AccessKind, Observer
from inspector.sim.memory import Region
from inspector.sim.threads import ThreadId


class Overrun(Struct, frozen=True):
    operation: Operation
    callers: tuple[Operation, ...]
    thread: ThreadId
    kind: AccessKind
    region: Region | None  # None for an address that is near no region, which `offset` then is
    offset: int
    size: int
    distance: int  # bytes by which it misses the region


class BoundsChecker(Observer):
    """Keeps, for each operation and region, the access that misses by the least."""

    def __init__(self) -> None:
        self.overruns: dict[tuple[Operation, Region | None], Overrun] = {}

    def on_access(self, access: Access) -> None:
        region = access.region
        if access.out_of_bounds is None or access.doubt or (region and region.size is None):
            return
        lanes = np.flatnonzero(access.out_of_bounds)
        offsets = access.offsets[lanes]
        distances = np.maximum(-offsets, offsets + access.size - (region.size or 0 if region else 0))
        nearest = int(distances.argmin())
        known = self.overruns.get((access.operation, region))
        if known is None or distances[nearest] < known.distance:
            self.overruns[access.operation, region] = Overrun(
                access.operation,
                access.callers,
                access.layout.identify(access.threads[lanes[nearest]]),
                access.kind,
                region,
                int(offsets[nearest]),
                access.size,
                int(distances[nearest]),
            )
