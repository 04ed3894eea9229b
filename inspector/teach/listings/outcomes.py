"""What becomes of each listing of a chapter. Its shape says what to try, and the compiler is the judge."""

import re
from collections.abc import Sequence
from typing import Literal

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.formats.nvcc.flags import iter_named, without_archs
from inspector.formats.nvcc.source_options import parse_file_options
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.render.words import quoted
from inspector.teach.compile.compiler import SOURCE_ERRORS, Compiler, Job
from inspector.teach.compile.units import build_unit
from inspector.teach.listings.context import LENT, borrow
from inspector.teach.listings.nvcc_lines import NvccLine, commands_by_listing
from inspector.teach.listings.pieces import has_main, is_worth_compiling, split_pieces, why_incomplete
from inspector.teach.markers.requests import Order
from inspector.teach.read.document import Document, Snippet

Status = Literal["compiled", "failed", "fragment"]

_MISSING_NAME = re.compile(
    r"undefined|undeclared|not declared|has no member|must be a .*name"
    r"|not a (?:template|type|class)|incomplete type|expected a|explicit type is missing"
)
_UNDEFINED = re.compile(r'identifier "(\w+)" is undefined')
_MISSING_HEADER = re.compile(r"No such file or directory|cannot open source file")
_LANGUAGE_SWITCH = re.compile(r"(?://|/\*).*?(--(?:(?:expt-)?extended-lambda|expt-relaxed-constexpr)|-rdc=true)\b")
_COMMENTED_GAP = re.compile(r"(?://|/\*)\s*(?:\.\.\.|…)")
_ANNOUNCED_ERROR = re.compile(r"(?i)(?://|/\*).*(?:\berror:|(?:not|n't) compile|compil[\w-]+ error)")
_DENIED_ERROR = re.compile(r"(?i)(?:\b(?:no|not|never|without|avoids?)|n't)(?: \w+){0,3} compil[\w-]+ error")


class Outcome(Record):
    listing: Snippet
    status: Status
    inspection: Inspection | None = None  # a fragment has one only if the compiler was asked, and refused
    reason: str = ""  # why it is a fragment
    notes: tuple[str, ...] = ()
    refusal: str | None = None  # of flags on its `nvcc` line, with the `file:line`
    is_expected: bool = False  # the chapter says that it does not compile
    problem: str | None = None  # what kept it from being compiled at all

    @property
    def is_surprise(self) -> bool:
        return self.status == "failed" and not self.is_expected


class _Attempt(Record):
    job: Job
    inspection: Inspection
    notes: tuple[str, ...]  # on what it was given


class Survey:
    def __init__(self, document: Document, compiler: Compiler, orders: Sequence[Order]) -> None:
        self.document = document
        self.compiler = compiler
        self.first_orders = {order.listing: order for order in reversed(orders)}
        self.commands = commands_by_listing(document)
        errors = (snippet for snippet in document.snippets if snippet.kind == "diagnostics" and "error" in snippet.text)
        self.above_errors = {document.listing_above(snippet.line) for snippet in errors}

    def settle(self, listing: Snippet) -> Outcome:
        try:
            outcome = self._judge(listing)
        except SOURCE_ERRORS as error:
            problem = f"{self.document.path}:{listing.line}: {error}"
            outcome = Outcome(listing, "fragment", reason=f"It could not be compiled. {error}", problem=problem)
        command = self.commands.get(listing)
        if not command or not command.refused:
            return outcome
        refusal = f"{quoted(command.refused)} was left out: it is not among the flags that a document may give."
        where = f"{self.document.path}:{command.line}"
        return replace(outcome, notes=(*outcome.notes, refusal), refusal=f"{where}: {refusal}")

    def _judge(self, listing: Snippet) -> Outcome:
        pieces = split_pieces(listing.text)
        incomplete = None if listing.set_up else why_incomplete(listing.text, pieces)
        if incomplete and not is_worth_compiling(pieces):
            return Outcome(listing, "fragment", reason=incomplete)
        is_expected = self._is_meant_to_fail(listing)
        attempt = self._as_written(listing)
        if attempt.inspection.failed and not incomplete:
            if not is_expected:
                attempt = self._with_named_switches(listing, attempt)
            attempt = self._with_loan(listing, attempt)
        inspection, notes = attempt.inspection, attempt.notes
        if listing.set_up:
            notes += (f"It is compiled with the hidden set-up of line {listing.set_up.line}.",)
        if not inspection.failed:
            return Outcome(listing, "compiled", inspection, notes=notes)
        errors = inspection.errors
        if all(error.at and error.at.file == LENT for error in errors):
            return Outcome(
                listing, "fragment", inspection, "It needs definitions from earlier listings that do not compile."
            )
        if incomplete:
            return Outcome(listing, "fragment", inspection, incomplete)
        if is_expected:
            return Outcome(listing, "failed", inspection, notes=notes, is_expected=True)
        has_gap = _COMMENTED_GAP.search(listing.text) and not has_main(pieces)
        if has_gap and all(_MISSING_NAME.search(error.message) for error in errors):
            return Outcome(listing, "fragment", inspection, "It uses names from the part that it leaves out.")
        if missing := [name[1] for error in errors if (name := _UNDEFINED.fullmatch(error.message))]:
            notes += (f"No listing above has {quoted(missing)} to give it. Hidden set-up lines can supply that.",)
        if listing.tag == "c":
            notes += ("It is compiled as CUDA C++, which refuses some valid C.",)
        return Outcome(listing, "failed", inspection, notes=notes)

    def _attempt(self, job: Job, *notes: str) -> _Attempt:
        return _Attempt(job, self.compiler.inspect(job), notes)

    def _as_written(self, listing: Snippet) -> _Attempt:
        command, order = self.commands.get(listing), self.first_orders.get(listing)
        if command is None and order:
            return self._attempt(order.jobs[0])
        job = self._job(listing, command)
        if command is None or not job.flags:
            return self._attempt(job)
        try:
            return self._attempt(job, f"Its flags are those of the `nvcc` command on line {command.line}.")
        except InputError as error:  # old chapters name architectures that the toolkit has dropped
            if not job.names_arch:
                raise
            cause = str(error).partition(". ")[0]
            job = replace(job, flags=without_archs(job.flags))
            return self._attempt(job, f"{cause}, so it is compiled for the default architecture.")

    def _job(self, listing: Snippet, command: NvccLine | None) -> Job:
        unit = build_unit(self.document, listing, listing.name or (command.source if command else None))
        flags = command.flags if command else ()
        # `native` would make the page depend on this machine's GPU.
        is_overruled = self.compiler.archs or any(flag.items == ["native"] for flag in iter_named(flags, "-arch"))
        return Job(unit, self.document.folder, flags=without_archs(flags) if is_overruled else flags)

    def _with_named_switches(self, listing: Snippet, attempt: _Attempt) -> _Attempt:
        job = attempt.job
        switches = [flag for flag in dict.fromkeys(_LANGUAGE_SWITCH.findall(listing.text)) if flag not in job.flags]
        if not switches:
            return attempt
        note = f"It is compiled with {quoted(switches)}, which its comment names."
        return self._attempt(replace(job, flags=(*job.flags, *switches)), *attempt.notes, note)

    def _with_loan(self, listing: Snippet, attempt: _Attempt) -> _Attempt:
        """With definitions from earlier listings, if they make any difference."""
        complaints = _complaints(attempt)
        if not any(map(_MISSING_NAME.search, complaints)):
            return attempt
        lenders = [other for other in self.document.listings if other.line < listing.line and self._can_lend(other)]
        loan = borrow(listing, lenders, "\n".join(complaints))
        unit = build_unit(self.document, listing, attempt.inspection.name, loan.rows)
        helped = self._attempt(replace(attempt.job, source=unit), *attempt.notes, *loan.notes)
        return attempt if _complaints(helped) == complaints else helped

    def _can_lend(self, listing: Snippet) -> bool:
        """Not one whose headers are missing: they would stop the borrower too."""
        if "#include" not in listing.text:
            return True
        try:
            return not any(map(_MISSING_HEADER.search, _complaints(self._as_written(listing))))
        except SOURCE_ERRORS:
            return False

    def _is_meant_to_fail(self, listing: Snippet) -> bool:
        return (
            listing in self.above_errors
            or bool(_ANNOUNCED_ERROR.search(_DENIED_ERROR.sub("", listing.text)))
            or (listing in self.first_orders and self.first_orders[listing].expects_error)
            or parse_file_options(listing.text, listing.name or "the listing").expect_error
        )


def _complaints(attempt: _Attempt) -> set[str]:
    return {error.message for error in attempt.inspection.errors}
