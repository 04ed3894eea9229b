"""The result of compiling a listing."""

from typing import Literal

from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.model.run import Run
from inspector.render.words import join
from inspector.teach.compile.compiler import Job
from inspector.teach.read.document import Snippet

Status = Literal["compiled", "failed", "fragment"]


class ListingResult(Record):
    listing: Snippet
    status: Status
    inspection: Inspection | None = None  # None for plain C, and for a fragment that was not compiled
    job: Job | None = None
    reason: str = ""  # why it is a fragment, or why it does not link
    assumed: tuple[str, ...] = ()  # the context that was supplied
    notes: tuple[str, ...] = ()  # how it was compiled
    remarks: tuple[str, ...] = ()  # where the chapter disagrees with the compiler
    advice: tuple[str, ...] = ()  # printed for the author, and kept off the page
    is_guess: bool = False  # it was compiled with guessed declarations or a wrapper
    is_side_known: bool = True
    is_expected: bool = False  # the chapter says that it does not compile
    problem: str | None = None  # an error that kept the compiler from running
    run: Run | None = None  # with --run, if it is a whole program

    @property
    def verdict(self) -> str:
        if self.status == "failed":
            fault = "does not compile" if self.inspection and self.inspection.failed else "does not link"
            return f"{fault}, as expected" if self.is_expected else fault
        targets = self.inspection.targets if self.inspection and self.status == "compiled" else ()
        return f"compiled for {join(str(target.arch) for target in targets)}" if targets else self.status

    @property
    def fails_unexpectedly(self) -> bool:
        return self.status == "failed" and not self.is_expected
