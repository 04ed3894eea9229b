"""The ways to compile one listing: as it is, as a part of a whole, or with a context."""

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
from inspector.teach.listings import switches
from inspector.teach.listings.context import Context, Supplier
from inspector.teach.listings.library import Entry, Library
from inspector.teach.listings.matching import find_excerpt
from inspector.teach.listings.nvcc_lines import NvccLine
from inspector.teach.read.dialects import dialect_of
from inspector.teach.read.document import Document, Snippet

_UNDEFINED = re.compile(r"""identifier "(\w+)" is undefined$|'(\w+)' was not declared""")
_MISSING_NAME = re.compile(
    r"is undefined$|undeclared|not declared|namespace .*has no member|must be a .*name|Unresolved extern"
    r"|not a (?:template|type|class)|incomplete type|explicit type is missing|has no storage class"
)
_MISSING_HEADER = re.compile(r'(\S+): No such file or directory|cannot open source file "(.+)"')
_MOST_ROUNDS = 3
_MOST_WHOLES = 2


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
        return any(_MISSING_NAME.search(error.message) for error in self.errors)

    @property
    def missing_header(self) -> str | None:
        found = (_MISSING_HEADER.search(error.message) for error in self.errors)
        return next((header[1] or header[2] for header in found if header), None)

    @property
    def undefined(self) -> list[str]:
        found = (_UNDEFINED.search(error.message) for error in self.errors)
        return list(dict.fromkeys(name[1] or name[2] for name in found if name))


class Attempts:
    def __init__(
        self, document: Document, listing: Snippet, command: NvccLine | None, library: Library, compiler: Compiler
    ) -> None:
        self.document = document
        self.listing = listing
        self.command = command
        self.form = library.entry_of(document, listing).form
        own_flags = parse_file_options(listing.text, listing.name or "the listing").flags
        defines = iter_named((*own_flags, *(command.flags if command else ()), *compiler.flags), "-D")
        macros = {macro.partition("=")[0] for flag in defines for macro in flag.items}
        self.supplier = Supplier(document, listing, library, compiler.headers, macros)
        self._library = library
        self._compiler = compiler
        self._name = unit_name(listing.name or (command.source if command else None))

    def of_job(self, job: Job) -> Attempt:
        return Attempt(job, self._compiler.inspect(job))

    def as_written(self) -> Attempt:
        return self._attempt(Context(build_unit(self.document, self.listing, self._name).rows))

    def in_origin(self) -> Attempt | None:
        """The file that it is included from, where it shows only some lines of that."""
        origin = self.listing.origin
        if origin is None or len(origin.lines) > origin.text.rstrip().count("\n"):
            return None
        rows = {line - 1: row for row, line in enumerate(origin.lines)}
        return self._in_whole(Entry(origin.text, None, None, origin.path), rows)

    def iter_in_wholes(self) -> Iterator[Attempt]:
        """The listings and source files that it is a part of."""
        library, document, listing = self._library, self.document, self.listing
        own = library.entry_of(document, listing)
        wholes = (
            *library.in_chapter(document, listing),
            *library.in_other_chapters(document),
            *library.files(document),
        )
        matches = (
            (whole, rows)
            for whole in wholes
            if (rows := find_excerpt(listing.text, whole.text))
            if whole.code != own.code and whole.form.is_whole and not dialect_of(whole.text)
        )
        for whole, rows in islice(matches, _MOST_WHOLES):
            yield self._in_whole(whole, rows)

    def foreseen_context(self) -> Context:
        """What it plainly lacks, with no compile."""
        return self.supplier.supply(self._name, None)

    def in_context(self, refused: Attempt | None) -> Attempt:
        """Each refusal may show more that it lacks."""
        attempt = refused or self._attempt(self.foreseen_context())
        undefined: set[str] = set()
        for _ in range(_MOST_ROUNDS):
            undefined |= set(attempt.undefined)
            context = self.supplier.supply(self._name, undefined) if attempt.lacks_names else attempt.context
            if context.assumed == attempt.context.assumed:
                break
            attempt = self._attempt(context)
        return attempt

    def with_flags(self, attempt: Attempt, flags: Sequence[str], why: str) -> Attempt:
        """The attempt itself, unless those flags are new and make it compile."""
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
        assumed = (*attempt.context.assumed, f"It is compiled with `{' '.join(flags)}`, {why}.")
        return replace(retried, context=replace(attempt.context, assumed=assumed), notes=attempt.notes)

    def with_needed_flags(self, attempt: Attempt) -> Attempt:
        attempt = self.with_flags(attempt, switches.named_in_comments(self.listing.text), "which its comment names")
        if attempt.failed and not (self.command and self.form.is_program):
            return self.with_flags(attempt, switches.asked_for(attempt.errors), "which it needs")
        return attempt

    def _in_whole(self, whole: Entry, shown: dict[int, int]) -> Attempt:
        """Under the whole's own name, so that one compile serves it and all its excerpts."""
        label = whole.label(self.document)
        name = unit_name(whole.file_name)
        rows = tuple(
            Row(row.text, Location(name, shown[index] + 1)) if index in shown else row
            for index, row in enumerate(rows_of(whole.text, label))
        )
        first, last = min(shown) + 1, max(shown) + 1
        lines = f"lines {first}–{last}" if last > first else f"line {first}"
        source = f"`{label.removeprefix('./')}`" if whole.path else label
        context = Context(rows, assumed=(f"It is compiled where it stands in {source}, on {lines}.",))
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
        notes = [f"It is compiled with `{' '.join(flags)}`, as the chapter's `nvcc` command says."] if flags else []
        for folder in folders:
            flags += make_flag(INCLUDE_PATH, os.path.relpath(folder, self.document.folder)).words
        if context.needs_linking:
            flags += ("-rdc=true",)
        job = Job(Unit(name or self._name, tuple(rows), self.listing.text), self.document.folder, flags=flags)
        try:
            inspection = self._compiler.inspect(job)
        except InputError as error:  # old chapters name architectures that the toolkit has dropped
            if not job.names_arch:
                raise
            job = replace(job, flags=without_archs(job.flags))
            inspection = self._compiler.inspect(job)
            notes = [f"{str(error).partition('. ')[0]}, so it is compiled for the default architecture."]
        return Attempt(job, inspection, replace(context, assumed=(*context.assumed, *credits)), tuple(notes))

    def _with_headers(self, rows: Sequence[Row], folders: list[Path]) -> tuple[list[Row], Collection[str]]:
        """A header that is not beside it may be a listing of any chapter, or lie elsewhere in the course."""
        document, credits = self.document, {}

        def find(name: str) -> str | None:
            if not folders and (listing := document.listing_named(name, self.listing.line)):
                return listing.file_text
            if any(os.path.isfile(folder / name) for folder in (*folders, document.folder)):  # noqa: PTH113
                return None
            for entry in (*self._library.in_other_chapters(document), *self._library.files(document)):
                if entry.file_name == Path(name).name:
                    credits[name] = f"Its {quoted([name])} is {entry.label(document).removeprefix('./')}."
                    return entry.listing.file_text if entry.listing else entry.text
            return None

        return list(with_headers(rows, find, {self.listing.text})), credits.values()
