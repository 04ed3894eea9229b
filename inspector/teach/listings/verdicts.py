"""Compiles each listing of a chapter, trying the contexts that its structure allows until one works."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.render.words import quoted
from inspector.teach.compile.compiler import SOURCE_ERRORS, Compiler
from inspector.teach.listings.attempts import Attempt, Attempts
from inspector.teach.listings.code_index import CodeIndex
from inspector.teach.listings.expected_errors import ErrorExpectation, expectation_for
from inspector.teach.listings.failures import classify_failure
from inspector.teach.listings.nvcc_lines import commands_by_listing
from inspector.teach.listings.results import ListingResult
from inspector.teach.listings.standard_names import DEVICE_NAME
from inspector.teach.markers.requests import MarkerRequest
from inspector.teach.read.document import Document, Snippet


class ChapterVerdicts:
    def __init__(
        self, document: Document, code_index: CodeIndex, compiler: Compiler, requests: Sequence[MarkerRequest]
    ) -> None:
        self._document = document
        self._code_index = code_index
        self._compiler = compiler
        self._first_requests = {request.listing: request for request in reversed(requests)}
        self._commands = commands_by_listing(document)

    def judge(self, listing: Snippet) -> ListingResult:
        command = self._commands.get(listing)
        try:
            result = self._judge(Attempts(self._document, listing, command, self._code_index, self._compiler))
        except SOURCE_ERRORS as error:
            problem = f"{self._document.path}:{listing.line}: {error}"
            result = ListingResult(
                listing, "fragment", reason=f"The compiler could not be run on it. {error}", problem=problem
            )
        if not command or not command.refused:
            return result
        refusal = f"{quoted(command.refused)} was ignored: this flag is not allowed in a document."
        self._document.log.notes.setdefault(refusal, f"{self._document.path}:{command.line}")
        return replace(result, notes=(*result.notes, refusal))

    def _judge(self, attempts: Attempts) -> ListingResult:
        listing, structure = attempts.listing, attempts.structure
        request = self._first_requests.get(listing)
        expectation = expectation_for(
            self._document, listing, marker_expects_error=bool(request and request.expects_error)
        )
        failures: list[Attempt] = []
        for attempt in self._iter_attempts(attempts, expectation, failures):
            if attempt.failed and not expectation.matches(attempt.errors):
                attempt = self._with_other_flags(attempts, attempt)
            if not attempt.failed:
                return self._compiled(attempts, attempt, expectation)
            failures.append(attempt)
        if not failures:
            remarks = (structure.broken_macro,) if structure.broken_macro else ()
            return ListingResult(listing, "fragment", reason=structure.fragment_reason or "", remarks=remarks)
        if _is_plain_c(attempts) and self._compiler.accepts_as_c(failures[0].job):
            return ListingResult(listing, "compiled", notes=("This is C, so the host's C compiler checked it.",))
        return classify_failure(attempts, failures[-1], expectation)

    def _iter_attempts(
        self, attempts: Attempts, expectation: ErrorExpectation, failures: Sequence[Attempt]
    ) -> Iterator[Attempt]:
        """Yields attempts from the most to the least faithful. The caller adds each one that fails to `failures`."""
        listing, structure = attempts.listing, attempts.structure
        if in_origin := attempts.in_origin():
            yield in_origin
            if in_origin.missing_header:
                return
        written = None
        request = self._first_requests.get(listing)
        if listing.setup or (
            structure.is_whole and (structure.has_includes or not attempts.predicted_context().assumed)
        ):
            yield attempts.of_job(request.jobs[0]) if request and not attempts.command else attempts.as_written()
            written = failures[-1]
            if listing.setup or written.missing_header or not written.lacks_names:
                return
        if not (structure.is_program or expectation.is_allowed):
            yield from attempts.iter_in_programs()
        if not structure.fragment_reason:
            yield attempts.in_context(written)

    def _with_other_flags(self, attempts: Attempts, attempt: Attempt) -> Attempt:
        above = (command for command in self._commands.values() if command.line < attempts.listing.line)
        latest = max((command for command in above if command.flags), key=lambda command: command.line, default=None)
        if latest and not attempts.command and not attempt.lacks_names:
            attempt = attempts.with_flags(attempt, latest.flags, "from an earlier `nvcc` command")
        return attempts.with_needed_flags(attempt) if attempt.failed else attempt

    def _compiled(self, attempts: Attempts, attempt: Attempt, expectation: ErrorExpectation) -> ListingResult:
        listing, context, inspection = attempts.listing, attempt.context, attempt.inspection
        unchecked = [
            function.title
            for function in inspection.functions
            if function.at.file == inspection.name and any(fate.kind == "uninstantiated" for fate in function.device)
            if not (function.host and function.host.kind == "compiled")
        ]
        notes = attempt.notes
        if unchecked:
            notes += (f"The template {quoted(unchecked)} is never instantiated, so its body was not checked.",)
        result = attempts.result_of(replace(attempt, notes=notes))
        if _may_not_link(attempts) and (symbols := self._compiler.undefined_at_link(attempt.job)):
            reason = f"The chapter's `nvcc` command fails to link: undefined reference to {quoted(symbols)}."
            return replace(result, status="failed", reason=reason, is_expected=expectation.is_allowed)
        if expectation.is_required and not (context.is_guess or unchecked or listing.origin):
            return replace(
                result, remarks=(f"The text says that this does not compile, but {self._compiler.name} accepts it.",)
            )
        return result


def _is_plain_c(attempts: Attempts) -> bool:
    listing, command, pieces = attempts.listing, attempts.command, attempts.structure.pieces
    is_called_c = listing.tag == "c" or (listing.name or "").endswith(".c")
    is_built_as_cuda = bool(command and command.source and not command.source.endswith(".c") and not listing.name)
    has_cuda = any(piece.qualifiers & {"global", "device", "host"} or piece.launches for piece in pieces)
    return is_called_c and attempts.structure.is_whole and not (has_cuda or is_built_as_cuda)


def _may_not_link(attempts: Attempts) -> bool:
    """Whether a link could fail. Linking is a second build, so it is only tried if host code uses an undefined name."""
    pieces, command = attempts.structure.pieces, attempts.command
    if not (command and command.links_alone and attempts.structure.has_main):
        return False
    declared = {name for piece in pieces if piece.role == "prototype" for name in piece.defines}
    declared -= {name for piece in pieces if piece.role == "function" for name in piece.defines}
    on_host = (piece for piece in pieces if piece.role == "function" and not piece.qualifiers & {"global", "device"})
    names = {mention.name for piece in on_host for mention in piece.mentions}
    return any(name in declared or DEVICE_NAME.fullmatch(name) for name in names)
