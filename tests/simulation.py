"""A simulated device for tests."""

import numpy as np

from inspector.lift.functions import lift_function
from inspector.sim.images import PtxImage
from inspector.sim.launch import Budget, Launch
from inspector.sim.memory import Memory, Region
from inspector.sim.simulator import simulate


class Device:
    def __init__(self, ptx, *, is_concrete=True):
        self.memory = Memory(is_concrete=is_concrete)
        self.image = PtxImage(ptx, self.memory, lift_function)
        self._dtypes = {}

    def array(self, dtype, contents):
        """`contents` are the elements, or their number, in which case they are uninitialized."""
        count = contents if isinstance(contents, int) else len(contents)
        region = self.memory.allocate(f"array{len(self._dtypes)}", count * np.dtype(dtype).itemsize)
        if not isinstance(contents, int):
            region.storage.set_bytes(0, np.array(contents, dtype).tobytes())
        self._dtypes[region] = dtype
        return region

    def read(self, region):
        return region.storage.data[: region.size].view(self._dtypes[region]).tolist()

    def launch(self, symbol, grid, block, *arguments, observers=(), shared=0, budget=None, blocks=None):
        passed = [each.start if isinstance(each, Region) else each for each in arguments]
        launch = Launch(_dim3(grid), _dim3(block), passed, shared)
        return simulate(self.image, symbol, launch, observers, budget=budget or Budget(work=2e7), blocks=blocks)

    def run(self, *arguments, **options):
        """A launch that must run to its end."""
        outcome = self.launch(*arguments, **options)
        assert outcome.is_exact, outcome
        return outcome


def _dim3(sizes):
    return (sizes, 1, 1) if isinstance(sizes, int) else (*sizes, 1, 1)[:3]
