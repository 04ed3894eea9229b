"""What the trial of a template's instantiation hands on to the next, which then need not search anew."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from inspector.diff.trial.cases import Case, Picker


@dataclass
class Lead:
    cases: Sequence[Case] = ()  # that reached new code, or were the first with negative or overlapping arguments
    failures: int = 0  # searches in a row that left much unreached


class Siblings:
    def __init__(self) -> None:
        self._leads: defaultdict[Hashable, Lead] = defaultdict(Lead)

    def lead_for(self, name: str, picker: Picker) -> Lead:
        """Kernels share one if they have one name, take the same kinds of argument, and read the same indices."""
        arguments = tuple(argument._replace(pointee=None) for argument in picker.arguments)
        return self._leads[name, arguments, frozenset(picker.limits.specials)]
