"""The ways to compile one listing: as written, inside the program that it quotes, or with a supplied context."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from inspector.errors import InputError
from inspector.formats.nvcc.flags import iter_named, make_flag, without_archs
from inspector.formats.nvcc.source_options import parse_file_options
from inspector.formats.nvcc.table import INCLUDE_PATH
from inspector.model.program import Inspection
from inspector.model.record import Record
from inspector.model.source import Diagnostic, Location
from inspector.render.words import quoted
from inspector.teach.compile.compiler import Compiler, Job
from inspector.teach.compile.units import Row, Unit, build_unit, own_header, rows_of, unit_name, with_headers
from inspector.teach.listings import needed_flags
from inspector.teach.listings.code_index import CodeEntry, CodeIndex
from inspector.teach.listings.context import Context, ContextBuilder
from inspector.teach.listings.matching import find_excerpt
from inspector.teach.listings.nvcc_lines import NvccLine
from inspector.teach.listings.results import ListingResult
from inspector.teach.read.dialects import dialect_of
from inspector.teach.read.document import Document, Snippet

_UNDEFINED = re.compile(r"""identifier "(\w+)" is undefined$|'(\w+)' was not declared""")
_MISSING_NAME = re.compile(
    r"is undefined$|undeclared|not declared|namespace .*has no member|must be a .*name|Unresolved extern"
    r"|not a (?:template|type|class)|incomplete type|explicit type is missing|has no storage class"
)
_MISSING_HEADER = re.compile(r'(\S+): No such file or directory|cannot open source file "(.+)"')
_MAX_ROUNDS = 3
_MAX_CONTAINING_PROGRAMS = 2


class Attempt(Record):
    job: Job
    inspection: Inspection
    context: Context = Context(())
    notes: tuple[str, ...] = ()

    @property
    def failed(self) -> bool:
        return self.inspection.failed

    @property
    def errors(self) -> list[Diagnostic]:
        return self.inspection.errors

    @property
    def lacks_names(self) -> bool:
        return any(map(is_missing_name, self.errors))

    @property
    def listing_errors(self) -> list[Diagnostic]:
        """The errors that are not located in supplied code."""
        return [error for error in self.errors if not error.at or error.at.file == self.inspection.name]

    @property
    def missing_header(self) -> str | None:
        found = (_MISSING_HEADER.search(error.message) for error in self.errors)
        return next((header[1] or header[2] for header in found if header), None)

    @property
    def undefined(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(undefined_name, self.errors))))


def is_missing_name(error: Diagnostic) -> bool:
    """Whether a declaration could fix the error."""
    return bool(_MISSING_NAME.search(error.message))


def undefined_name(error: Diagnostic) -> str | None:
    found = _UNDEFINED.search(error.message)
    return (found[1] or found[2]) if found else None


class Attempts:
    def __init__(
        self, document: Document, listing: Snippet, command: NvccLine | None, code_index: CodeIndex, compiler: Compiler
    ) -> None:
        self.document = document
        self.listing = listing
        self.command = command
        self.structure = code_index.entry_of(document, listing).structure
        own_flags = parse_file_options(listing.text, listing.name or "the listing").flags
        defines = iter_named((*own_flags, *(command.flags if command else ()), *compiler.flags), "-D")
        macros = {macro.partition("=")[0] for flag in defines for macro in flag.items}
        self.context_builder = ContextBuilder(document, listing, code_index, compiler.headers, macros)
        self._code_index = code_index
        self._compiler = compiler
        self._name = unit_name(listing.name or (command.source if command else None))

    def of_job(self, job: Job) -> Attempt:
        return Attempt(job, self._compiler.inspect(job))

    def as_written(self) -> Attempt:
        return self._attempt(Context(build_unit(self.document, self.listing, self._name).rows))

    def in_origin(self) -> Attempt | None:
        """Compiles a partial include inside the file that it comes from."""
        origin = self.listing.origin
        if origin is None or len(origin.lines) > origin.text.rstrip().count("\n"):
            return None
        rows = {line - 1: row for row, line in enumerate(origin.lines)}
        return self._in_program(CodeEntry(origin.text, None, None, origin.path), rows)

    def iter_in_programs(self) -> Iterator[Attempt]:
        """Compiles the listing inside each other listing or source file that contains it."""
        code_index, document, listing = self._code_index, self.document, self.listing
        own = code_index.entry_of(document, listing)
        wholes = (
            *code_index.in_chapter(document, listing),
            *code_index.in_other_chapters(document),
            *code_index.files(document),
        )
        matches = (
            (whole, rows)
            for whole in wholes
            if (rows := find_excerpt(listing.text, whole.text))
            if whole.code != own.code and whole.structure.is_whole and not dialect_of(whole.text)
        )
        for whole, rows in islice(matches, _MAX_CONTAINING_PROGRAMS):
            yield self._in_program(whole, rows)

    def predicted_context(self) -> Context:
        """The context that can be worked out without compiling."""
        return self.context_builder.build(self._name, None)

    def in_context(self, refused: Attempt | None) -> Attempt:
        """Supplies what the compiler reports as undefined, and repeats while that reveals more."""
        attempt = refused or self._attempt(self.predicted_context())
        undefined: set[str] = set()
        for _ in range(_MAX_ROUNDS):
            undefined |= set(attempt.undefined)
            context = self.context_builder.build(self._name, undefined) if attempt.lacks_names else attempt.context
            if context.assumed == attempt.context.assumed:
                break
            attempt = self._attempt(context)
        return attempt

    def without_declarations(self, attempt: Attempt) -> Attempt:
        """Repeats an attempt with its headers and wrapper, but no borrowed or guessed declaration."""
        return self._attempt(Context(attempt.context.bare_rows)) if attempt.context.bare_rows else attempt

    def result_of(self, attempt: Attempt) -> ListingResult:
        context = attempt.context
        setup = ["Compiled with hidden setup code."] if self.listing.setup else []
        return ListingResult(
            self.listing,
            "failed" if attempt.failed else "compiled",
            attempt.inspection,
            attempt.job,
            assumed=(*context.assumed, *setup),
            notes=attempt.notes,
            is_guess=context.is_guess,
            is_side_known=context.is_side_known,
        )

    def with_flags(self, attempt: Attempt, flags: Sequence[str], why: str) -> Attempt:
        """Retries with extra flags. Returns the original attempt unless they make it compile."""
        job = attempt.job
        flags = [flag for flag in flags if flag not in job.flags]
        if not flags or ((job.names_arch or self._compiler.archs) and flags != list(without_archs(flags))):
            return attempt
        try:
            retried = self.of_job(replace(job, flags=(*job.flags, *flags)))
        except InputError:  # such as an architecture that the toolkit has dropped
            return attempt
        if retried.failed:
            return attempt
        assumed = (*attempt.context.assumed, f"Compiled with `{' '.join(flags)}`, {why}.")
        return replace(retried, context=replace(attempt.context, assumed=assumed), notes=attempt.notes)

    def with_needed_flags(self, attempt: Attempt) -> Attempt:
        attempt = self.with_flags(attempt, needed_flags.named_in_comments(self.listing.text), "as its comment says")
        if attempt.failed and not (self.command and self.structure.is_program):
            return self.with_flags(attempt, needed_flags.asked_for(attempt.errors), "which nvcc requires for it")
        return attempt

    def _in_program(self, whole: CodeEntry, shown: dict[int, int]) -> Attempt:
        """Compiles an excerpt in place. It uses the program's name, so that all its excerpts share one compile."""
        label = whole.label(self.document)
        name = unit_name(whole.file_name) if whole.path or whole.listing else self._name
        rows = tuple(
            Row(row.text, Location(name, shown[index] + 1)) if index in shown else row
            for index, row in enumerate(rows_of(whole.text, label))
        )
        first, last = min(shown) + 1, max(shown) + 1
        lines = f"lines {first}–{last}" if last > first else f"line {first}"
        source = f"`{label.removeprefix('./')}`" if whole.path else label
        context = Context(rows, assumed=(f"Compiled as {lines} of {source}.",))
        return self._attempt(context, name, whole.path)

    def _attempt(self, context: Context, name: str | None = None, beside: Path | None = None) -> Attempt:
        origin = self.listing.origin
        beside = beside or (origin.path if origin else None)
        folders = [beside.parent] if beside and any(own_header(row.text) for row in context.rows) else []
        rows, credits = self._with_headers(context.rows, folders)
        flags = self.command.flags if self.command else ()
        # `native` would make the page depend on this machine's GPU.
        is_overruled = self._compiler.archs or any(flag.items == ["native"] for flag in iter_named(flags, "-arch"))
        flags = without_archs(flags) if is_overruled else flags
        notes = [f"Compiled with `{' '.join(flags)}`, from the chapter's `nvcc` command."] if flags else []
        for folder in folders:
            flags += make_flag(INCLUDE_PATH, os.path.relpath(folder, self.document.folder)).words
        if context.needs_linking:
            flags += ("-rdc=true",)
        job = Job(Unit(name or self._name, tuple(rows), self.listing.text), self.document, flags=flags)
        try:
            inspection = self._compiler.inspect(job)
        except InputError as error:  # old chapters name architectures that the toolkit has dropped
            if not job.names_arch:
                raise
            job = replace(job, flags=without_archs(job.flags))
            inspection = self._compiler.inspect(job)
            notes = [f"{str(error).partition('. ')[0]}, so the default architecture is used."]
        return Attempt(job, inspection, replace(context, assumed=(*context.assumed, *credits)), tuple(notes))

    def _with_headers(self, rows: Sequence[Row], folders: list[Path]) -> tuple[list[Row], Collection[str]]:
        """Inlines headers. One that is not beside the listing may be a listing of any chapter, or a course file."""
        document, credits = self.document, {}

        def find(name: str) -> str | None:
            if not folders and (listing := document.listing_named(name, self.listing.line)):
                return listing.file_text
            if any(os.path.isfile(folder / name) for folder in (*folders, document.folder)):  # noqa: PTH113
                return None
            for entry in (*self._code_index.in_other_chapters(document), *self._code_index.files(document)):
                if entry.file_name == Path(name).name:
                    credits[name] = f"Uses {quoted([name])} from {entry.label(document).removeprefix('./')}."
                    return entry.listing.file_text if entry.listing else entry.text
            return None

        return list(with_headers(rows, find, {self.listing.text})), credits.values()
