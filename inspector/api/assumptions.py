"""Validates `--assume`, `--grid`, `--block` and `--shared` against the inputs."""

from collections.abc import Sequence

from inspector.analysis.launch.assumed_names import require_assumed_names, require_possible_sizes
from inspector.model.assumptions import Assumptions
from inspector.model.program import Inspection


def require_assumed(assumptions: Assumptions, inspections: Sequence[Inspection]) -> None:
    """Rejects an `--assume` name that no input uses, and a launch size that no GPU accepts."""
    if assumptions.words:
        require_assumed_names(assumptions, inspections)
        require_possible_sizes(assumptions, inspections)
