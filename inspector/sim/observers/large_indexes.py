"""Keeps the accesses whose index may have wrapped around. Only the arithmetic of their address can tell."""

from inspector.sim.events import Access
from inspector.sim.observers.check import AccessWitness, Check, Observation, access_witness

_INT_RANGE = 1 << 31
_FAR_BEFORE = -(1 << 28)  # bytes. No halo is this large


class LargeIndex(Observation):
    access: AccessWitness  # of the last thread


class LargeIndexCheck(Check):
    def on_access(self, access: Access) -> None:
        region, launch = access.region, access.layout.launch
        if access.space != "global" or access.doubt or region is None:
            return
        if region.size is None:
            is_large = access.offsets[-1] < _FAR_BEFORE or launch.block_count * launch.block_size > _INT_RANGE
        else:
            is_large = region.size > _INT_RANGE
        if is_large:
            last, known = access_witness(access, -1), self.found.get((access.operation, region))
            if not known or known.witnesses[0].thread <= last.thread:
                self.found[access.operation, region] = LargeIndex(last)
