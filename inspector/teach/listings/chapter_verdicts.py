"""The verdict on each listing of a chapter. Its form says what to try, and the compiler is the judge.

Only an error that is the listing's own makes it `failed`. One that may come of what it was given leaves it a fragment.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.model.source import Diagnostic
from inspector.render.words import quoted
from inspector.teach.compile.compiler import SOURCE_ERRORS, Compiler
from inspector.teach.listings.attempts import Attempt, Attempts
from inspector.teach.listings.form import Form
from inspector.teach.listings.library import Library
from inspector.teach.listings.nvcc_lines import commands_by_listing
from inspector.teach.listings.outcomes import Outcome
from inspector.teach.listings.promises import Promise, promise_for
from inspector.teach.listings.standard import DEVICE_NAME
from inspector.teach.markers.requests import MarkerRequest
from inspector.teach.read.document import Document, Snippet

_SUPPLY = "Show a definition in some listing, or give one in a hidden `setup` comment."


class ChapterVerdicts:
    def __init__(
        self, document: Document, library: Library, compiler: Compiler, requests: Sequence[MarkerRequest]
    ) -> None:
        self._document = document
        self._library = library
        self._compiler = compiler
        self._first_requests = {request.listing: request for request in reversed(requests)}
        self._commands = commands_by_listing(document)

    def settle(self, listing: Snippet) -> Outcome:
        command = self._commands.get(listing)
        try:
            outcome = self._judge(Attempts(self._document, listing, command, self._library, self._compiler))
        except SOURCE_ERRORS as error:
            problem = f"{self._document.path}:{listing.line}: {error}"
            outcome = Outcome(listing, "fragment", reason=f"It could not be compiled. {error}", problem=problem)
        if not command or not command.refused:
            return outcome
        refusal = f"{quoted(command.refused)} was left out: it is not among the flags that a document may give."
        where = f"{self._document.path}:{command.line}"
        return replace(outcome, notes=(*outcome.notes, refusal), refusal=f"{where}: {refusal}")

    def _judge(self, attempts: Attempts) -> Outcome:
        listing, form = attempts.listing, attempts.form
        request = self._first_requests.get(listing)
        promise = promise_for(self._document, listing, marker_expects_error=bool(request and request.expects_error))
        refusals: list[Attempt] = []
        for attempt in self._iter_attempts(attempts, promise, refusals):
            if attempt.failed and not promise.is_kept_by(attempt.errors):
                attempt = self._with_other_flags(attempts, attempt)
            if not attempt.failed:
                return self._compiled(attempts, attempt, promise)
            refusals.append(attempt)
        if not refusals:
            remarks = (form.broken_macro,) if form.broken_macro else ()
            return Outcome(listing, "fragment", reason=form.obstacle or "", remarks=remarks)
        if _is_plain_c(attempts) and self._compiler.accepts_as_c(refusals[0].job):
            return Outcome(listing, "compiled", notes=("It is C, not CUDA C++, so the host's C compiler checked it.",))
        return _refused(attempts, refusals[-1], promise)

    def _iter_attempts(self, attempts: Attempts, promise: Promise, refusals: Sequence[Attempt]) -> Iterator[Attempt]:
        """The most faithful first. The last decides a refusal, and `refusals` has those so far."""
        listing, form = attempts.listing, attempts.form
        if in_origin := attempts.in_origin():
            yield in_origin
            if in_origin.missing_header:
                return
        written = None
        request = self._first_requests.get(listing)
        if listing.set_up or (form.is_whole and (form.has_includes or not attempts.foreseen_context().assumed)):
            yield attempts.of_job(request.jobs[0]) if request and not attempts.command else attempts.as_written()
            written = refusals[-1]
            if listing.set_up or written.missing_header or not written.lacks_names:
                return
        if not (form.is_program or promise.is_made):
            yield from attempts.iter_in_wholes()
        if not form.obstacle:
            yield attempts.in_context(written)

    def _with_other_flags(self, attempts: Attempts, attempt: Attempt) -> Attempt:
        above = (command for command in self._commands.values() if command.line < attempts.listing.line)
        latest = max((command for command in above if command.flags), key=lambda command: command.line, default=None)
        if latest and not attempts.command and not attempt.lacks_names:
            attempt = attempts.with_flags(attempt, latest.flags, "as an earlier `nvcc` command says")
        return attempts.with_needed_flags(attempt) if attempt.failed else attempt

    def _compiled(self, attempts: Attempts, attempt: Attempt, promise: Promise) -> Outcome:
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
        outcome = _outcome(attempts, replace(attempt, notes=notes))
        if _may_not_link(attempts) and (symbols := self._compiler.undefined_at_link(attempt.job)):
            reason = (
                f"It compiles, but the chapter's `nvcc` command fails at the link: nothing defines {quoted(symbols)}."
            )
            return replace(outcome, status="failed", reason=reason, is_expected=promise.is_made)
        if promise.is_firm and not (context.is_guess or unchecked or listing.origin):
            return replace(outcome, remarks=(f"The chapter promises an error, but {self._compiler.name} accepts it.",))
        return outcome


def _outcome(attempts: Attempts, attempt: Attempt) -> Outcome:
    context, set_up = attempt.context, attempts.listing.set_up
    return Outcome(
        attempts.listing,
        "failed" if attempt.failed else "compiled",
        attempt.inspection,
        attempt.job,
        assumed=(*context.assumed, *(["It is compiled with hidden set-up lines."] if set_up else ())),
        notes=attempt.notes,
        is_guess=context.is_guess,
        is_side_known=context.is_side_known,
    )


def _refused(attempts: Attempts, attempt: Attempt, promise: Promise) -> Outcome:
    outcome, form = _outcome(attempts, attempt), attempts.form
    is_excerpt = not (form.is_whole or attempts.listing.set_up) or attempt.context.is_guess
    own = [error for error in attempt.errors if not error.at or error.at.file == attempt.inspection.name]
    slips = [
        f"`{name}` is not defined. Is `{meant}` meant?"
        for name in attempt.undefined
        if (meant := attempts.supplier.meant_by(name))
    ]

    def fragment(reason: str, *advice: str) -> Outcome:
        return replace(outcome, status="fragment", reason=reason, remarks=tuple(slips), advice=advice)

    if header := attempt.missing_header:
        return fragment(f"It needs `{header}`, which is not installed.", "Name its folder with -I.")
    if (
        own
        and promise.is_kept_by(own)
        and (promise.quoted or not (is_excerpt or attempt.lacks_names) or form.is_program)
    ):
        return replace(outcome, is_expected=True)
    if form.obstacle:
        return fragment(form.obstacle)
    is_complete = form.is_program or attempts.listing.set_up or (slips and not is_excerpt)
    if attempt.lacks_names and not is_complete:
        if libraries := [f"{scope}::" for piece in form.pieces for scope in attempts.supplier.libraries_of(piece)]:
            return fragment(f"It needs the library behind {quoted(libraries)}, which it does not include.")
        lack = f"Nothing in the course defines {quoted(attempt.undefined, 6)}." if attempt.undefined else None
        return fragment(lack or f"It lacks a definition: {attempt.errors[0].message}.", _SUPPLY)
    if any(_is_at_gap(error, form) for error in own):
        return fragment("It leaves a gap for the reader to fill.")
    if is_excerpt or (attempt.context.assumed and not (own and _is_own_fault(attempts, own))):
        return fragment(f"It does not compile with what it could be given: {attempt.errors[0].message}.", _SUPPLY)
    advice = ("It is compiled as CUDA C++, which refuses some valid C.",) if attempts.listing.tag == "c" else ()
    return replace(
        outcome, remarks=tuple(slips), advice=(*advice, *([_SUPPLY] if attempt.undefined and not slips else ()))
    )


def _is_own_fault(attempts: Attempts, errors: Sequence[Diagnostic]) -> bool:
    """It has the error without what it was given, too."""
    alone = {(error.at, error.message) for error in attempts.as_written().errors}
    return any((error.at, error.message) in alone for error in errors)


def _is_at_gap(error: Diagnostic, form: Form) -> bool:
    return error.at is not None and not form.gap_rows.isdisjoint((error.at.line - 1, error.at.line - 2))


def _is_plain_c(attempts: Attempts) -> bool:
    listing, command, pieces = attempts.listing, attempts.command, attempts.form.pieces
    is_called_c = listing.tag == "c" or (listing.name or "").endswith(".c")
    is_built_as_cuda = bool(command and command.source and not command.source.endswith(".c") and not listing.name)
    has_cuda = any(piece.qualifiers & {"global", "device", "host"} or piece.launches for piece in pieces)
    return is_called_c and attempts.form.is_whole and not (has_cuda or is_built_as_cuda)


def _may_not_link(attempts: Attempts) -> bool:
    """A link takes a second build, so it is tried only where host code uses a name that may have no definition."""
    pieces, command = attempts.form.pieces, attempts.command
    if not (command and command.links_alone and attempts.form.has_main):
        return False
    declared = {name for piece in pieces if piece.role == "prototype" for name in piece.defines}
    declared -= {name for piece in pieces if piece.role == "function" for name in piece.defines}
    on_host = (piece for piece in pieces if piece.role == "function" and not piece.qualifiers & {"global", "device"})
    names = {mention.name for piece in on_host for mention in piece.mentions}
    return any(name in declared or DEVICE_NAME.fullmatch(name) for name in names)
