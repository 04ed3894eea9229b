"""Finds accesses whose address is not a multiple of their size."""

from inspector.sim.events import Access
from inspector.sim.observers.check import AccessWitness, Check, Observation, access_witness


class Misalignment(Observation):
    access: AccessWitness
    is_sometimes_aligned: bool  # if so, no other start of the region would align all of the operation's accesses


class AlignmentCheck(Check):
    def __init__(self) -> None:
        super().__init__()
        self._aligned: set[object] = set()

    def on_access(self, access: Access) -> None:
        if access.doubt or not access.region:
            return
        key, misaligned = (access.operation, access.region), access.misaligned
        if misaligned is None or not misaligned.all():
            self._aligned.add(key)
        if misaligned is not None and key not in self.found:
            self.found[key] = Misalignment(access_witness(access, int(misaligned.argmax())), False)
        if isinstance(found := self.found.get(key), Misalignment):
            found.is_sometimes_aligned = key in self._aligned
