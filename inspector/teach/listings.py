"""What becomes of each listing of a chapter. Its shape says what to try, and the compiler is the judge."""

import re
from typing import Literal

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.formats.options import parse_file_options, without_archs
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.model.source import Diagnostic
from inspector.render.words import quoted
from inspector.teach.compiler import SOURCE_ERRORS, Compiler, Job
from inspector.teach.document import Document, Snippet
from inspector.teach.lending import LENT, borrow
from inspector.teach.nvcc_lines import NvccLine, commands_by_listing
from inspector.teach.pieces import has_main, is_worth_compiling, split_pieces, why_incomplete
from inspector.teach.units import Unit, build_unit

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


class Outcome(Record):
    listing: Snippet
    status: Status
    inspection: Inspection | None = None  # a fragment has one only if the compiler was asked, and refused
    reason: str = ""  # why it is a fragment
    notes: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()  # flags that were left out, each with its `file:line`
    is_expected: bool = False  # the chapter says that it does not compile
    problem: str | None = None  # what kept it from being compiled at all


class Survey:
    def __init__(self, document: Document, compiler: Compiler, quoted_by: dict[Snippet, tuple[Job, bool]]) -> None:
        """`quoted_by` has the job of a listing's first marker, and whether that expects an error."""
        self.document = document
        self.compiler = compiler
        self.quoted_by = quoted_by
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
        return replace(outcome, notes=(*outcome.notes, refusal), refusals=(f"{where}: {refusal}",))

    def _judge(self, listing: Snippet) -> Outcome:
        pieces = split_pieces(listing.text)
        incomplete = None if listing.set_up else why_incomplete(listing.text, pieces)
        if incomplete and not is_worth_compiling(pieces):
            return Outcome(listing, "fragment", reason=incomplete)
        is_expected = self._is_meant_to_fail(listing)
        job, inspection, notes = self._as_written(listing)
        if inspection.failed and not incomplete:
            job, inspection, helped = self._with_help(listing, job, inspection, is_expected)
            notes += helped
        if listing.set_up:
            notes += (f"It is compiled with the hidden set-up of line {listing.set_up.line}.",)
        if not inspection.failed:
            return Outcome(listing, "compiled", inspection, notes=notes)
        errors = _errors(inspection)
        if all(error.at and error.at.file == LENT for error in errors):
            incomplete = "It needs definitions from earlier listings that do not compile."
        elif _COMMENTED_GAP.search(listing.text) and not has_main(pieces) and not is_expected:
            is_missing_names = all(_MISSING_NAME.search(error.message) for error in errors)
            incomplete = incomplete or ("It uses names from the part that it leaves out." if is_missing_names else None)
        if incomplete:
            return Outcome(listing, "fragment", inspection, reason=incomplete)
        missing = [name[1] for error in errors if (name := _UNDEFINED.fullmatch(error.message))]
        if missing and not is_expected:
            notes += (f"No listing above has {quoted(missing)} to give it. Hidden set-up lines can supply that.",)
        return Outcome(listing, "failed", inspection, notes=notes, is_expected=is_expected)

    def _as_written(self, listing: Snippet) -> tuple[Job, Inspection, tuple[str, ...]]:
        command = self.commands.get(listing)
        if command is None:
            job = self.quoted_by[listing][0] if listing in self.quoted_by else self._job(listing, None)
            return job, self.compiler.inspect(job), ()
        job = self._job(listing, command)
        notes = (f"Its flags are those of the `nvcc` command on line {command.line}.",) if job.flags else ()
        try:
            return job, self.compiler.inspect(job), notes
        except InputError as error:  # old chapters name architectures that the toolkit has dropped
            if not job.names_arch:
                raise
            job = replace(job, flags=without_archs(job.flags))
            cause = str(error).partition(". ")[0]
            return job, self.compiler.inspect(job), (f"{cause}, so it is compiled for the default architecture.",)

    def _job(self, listing: Snippet, command: NvccLine | None) -> Job:
        unit = build_unit(self.document, listing, listing.name or (command.source if command else None))
        flags = command.flags if command else ()
        # `native` would make the page depend on this machine's GPU.
        is_overruled = self.compiler.archs or any(flag.endswith("native") for flag in flags)
        return Job(unit, self.document.folder, flags=without_archs(flags) if is_overruled else flags)

    def _with_help(
        self, listing: Snippet, job: Job, inspection: Inspection, is_expected: bool
    ) -> tuple[Job, Inspection, tuple[str, ...]]:
        """Tries again with what the chapter has said elsewhere: a flag in a comment, and earlier definitions."""
        assert isinstance(job.source, Unit)
        notes: tuple[str, ...] = ()
        switches = [flag for flag in dict.fromkeys(_LANGUAGE_SWITCH.findall(listing.text)) if flag not in job.flags]
        if switches and not is_expected:
            notes = (f"It is compiled with {quoted(switches)}, which its comment names.",)
            job = replace(job, flags=(*job.flags, *switches))
            inspection = self.compiler.inspect(job)
        complaints = "\n".join(error.message for error in _errors(inspection))
        if not _MISSING_NAME.search(complaints):
            return job, inspection, notes
        lenders = [other for other in self.document.listings if other.line < listing.line and self._can_lend(other)]
        loan = borrow(listing, lenders, complaints)
        helped_job = replace(job, source=build_unit(self.document, listing, inspection.name, loan.rows))
        helped = self.compiler.inspect(helped_job)
        if {error.message for error in _errors(helped)} == {error.message for error in _errors(inspection)}:
            return job, inspection, notes
        return helped_job, helped, (*notes, *loan.notes)

    def _can_lend(self, listing: Snippet) -> bool:
        """Not one whose headers are missing: they would stop the borrower too."""
        if "#include" not in listing.text:
            return True
        try:
            return not any(_MISSING_HEADER.search(error.message) for error in _errors(self._as_written(listing)[1]))
        except SOURCE_ERRORS:
            return False

    def _is_meant_to_fail(self, listing: Snippet) -> bool:
        return (
            listing in self.above_errors
            or bool(_ANNOUNCED_ERROR.search(listing.text))
            or (listing in self.quoted_by and self.quoted_by[listing][1])
            or parse_file_options(listing.text, listing.name or "the listing").expect_error
        )


def _errors(inspection: Inspection) -> list[Diagnostic]:
    return [diagnostic for diagnostic in inspection.diagnostics if diagnostic.severity == "error"]
