"""Finds accesses outside their allocation or array."""

import numpy as np

from inspector.sim.events import Access
from inspector.sim.observers.check import AccessWitness, Check, Observation, access_witness


class Overrun(Observation):
    """The accesses of one operation that miss one end of their region by the least and by the most."""

    nearest: AccessWitness
    farthest: AccessWitness


def distance_of(access: AccessWitness) -> int:
    """The bytes by which an access misses its region."""
    return max(-access.offset, access.offset + access.size - (access.region.size or 0))


class BoundsCheck(Check):
    def on_access(self, access: Access) -> None:
        region = access.region
        if access.out_of_bounds is None or access.doubt or region is None or region.size is None:
            return
        for is_before in (False, True):
            lanes = np.flatnonzero(access.out_of_bounds & ((access.offsets < 0) == is_before))
            if not lanes.size:
                continue
            offsets, key = access.offsets[lanes], (access.operation, region, is_before)
            seen = self.found[key].witnesses if key in self.found else []
            ends = [each for each in seen if isinstance(each, AccessWitness)]
            ends += [access_witness(access, lanes[end]) for end in (offsets.argmin(), offsets.argmax())]
            self.found[key] = Overrun(min(ends, key=distance_of), max(ends, key=distance_of))
