"""What became of a listing."""

from typing import Literal

from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.render.words import join
from inspector.teach.compile.compiler import Job
from inspector.teach.read.document import Snippet

Status = Literal["compiled", "failed", "fragment"]


class Outcome(Record):
    listing: Snippet
    status: Status
    inspection: Inspection | None = None  # a fragment has one if the compiler refused it, and plain C has none
    job: Job | None = None
    reason: str = ""  # why it is a fragment, or fails though it compiles
    assumed: tuple[str, ...] = ()  # what it was given
    notes: tuple[str, ...] = ()  # how it was compiled
    remarks: tuple[str, ...] = ()  # where the chapter disagrees with the compiler
    advice: tuple[str, ...] = ()  # for the author alone
    is_guess: bool = False  # what the compiler made of it rests on more than the course's own code
    is_side_known: bool = True
    is_expected: bool = False  # the chapter says that it does not compile
    refusal: str | None = None  # of flags on its `nvcc` line, with the `file:line`
    problem: str | None = None  # what kept it from being compiled at all

    @property
    def verdict(self) -> str:
        if self.status == "failed":
            fault = "does not compile" if self.inspection and self.inspection.failed else "does not link"
            return f"{fault}, as the chapter says" if self.is_expected else fault
        targets = self.inspection.targets if self.inspection and self.status == "compiled" else ()
        return f"compiled for {join(str(target.arch) for target in targets)}" if targets else self.status

    @property
    def is_surprise(self) -> bool:
        return self.status == "failed" and not self.is_expected
