"""Simulates enough of a launch to give its totals."""

from typing import NamedTuple

from inspector.analysis.accesses.affine import is_affine_in_block_index
from inspector.analysis.accesses.arrays import Arrays
from inspector.analysis.accesses.footprint import Footprint
from inspector.analysis.accesses.lines import KernelLines
from inspector.analysis.accesses.recording import Recording
from inspector.analysis.accesses.sampling import complete_sample, take_sample, work_spent
from inspector.analysis.accesses.totals import count_totals
from inspector.analysis.simulation.launches import Simulation
from inspector.model.coverage import Coverage
from inspector.model.profile import Profile


class Measurement(NamedTuple):
    recording: Recording
    coverage: Coverage
    profile: Profile


def measure(simulation: Simulation, arrays: Arrays, work: float) -> Measurement:
    """`work` is about what may be spent on more blocks than the first few."""
    lines = KernelLines(simulation.function.operations, simulation.session.inspection.user_files)
    recording = Recording(simulation, arrays, lines)
    sample = take_sample(recording, work)
    covers_grid = not (sample.uneven or sample.alike)
    if not covers_grid and (simulation.knows_data or _is_exact(recording)):
        covers_grid = not (sample.uneven or simulation.knows_data) and is_affine_in_block_index(simulation.function)
        if not covers_grid and work_spent(recording) * simulation.launch.block_count < work * len(recording.signatures):
            sample, covers_grid = complete_sample(recording), True
    recording.weights = sample.weights
    is_exact = covers_grid and _is_exact(recording)
    profile = count_totals(recording, Footprint(recording, sample, is_exact=is_exact), is_exact=is_exact)
    return Measurement(recording, simulation.coverage(recording.outcomes, len(recording.signatures)), profile)


def _is_exact(recording: Recording) -> bool:
    return all(outcome.is_exact for outcome in recording.outcomes)
