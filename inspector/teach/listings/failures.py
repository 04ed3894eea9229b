"""Decides whether a listing that does not compile has an error of its own, or is a fragment that lacks context.

An error is the listing's own if no context could fix it. Errors that the supplied context may have caused are dropped.
"""

import re

from msgspec.structs import replace

from inspector.model.source import Diagnostic
from inspector.render.words import quoted
from inspector.teach.listings.attempts import Attempt, Attempts, is_missing_name, undefined_name
from inspector.teach.listings.expected_errors import ErrorExpectation
from inspector.teach.listings.results import ListingResult

_DEFINE_IT = "Define it in another listing, or in a hidden `setup` comment."
_SYNTAX_ERROR = re.compile(r'expected an? (?:"[;)\](]"|">>>"|expression)|missing closing quote')
# Unlike errors about execution spaces or `return`, these do not depend on the function that an excerpt is wrapped in.
_TYPE_ERROR = re.compile(
    r"incompatible with parameter|no suitable|^class .* has no member|too (?:few|many) arguments in function call"
    r"|no instance of|no operator|cannot be (?:assigned|used to initialize)|expression must"
)


def classify_failure(attempts: Attempts, attempt: Attempt, expectation: ErrorExpectation) -> ListingResult:
    """`attempt` is the last one that was made."""
    structure, names = attempts.structure, attempts.context_builder.names
    result = attempts.result_of(attempt)
    if header := attempt.missing_header:
        reason = f"It needs `{header}`, which is not installed."
        return replace(result, status="fragment", reason=reason, advice=("Add its folder with -I.",))
    own = _own_errors(attempts, attempt)
    if expectation.quoted:
        announced = [error for error in attempt.listing_errors if expectation.matches([error])]
    else:
        announced = own if expectation.is_allowed else []
    if not own and not announced:
        return _fragment(attempts, attempt)
    if attempt.context.assumed or not (announced or own == attempt.errors):
        shown = tuple(error for error in attempt.errors if error in own or error in announced)
        result = replace(result, inspection=replace(attempt.inspection, diagnostics=shown))
    if announced:
        return replace(result, is_expected=True)
    suspects = dict.fromkeys(name for error in own for name in _suspects(error, attempts))
    remarks = tuple(filter(None, map(names.explain, suspects)))
    advice = ["It was compiled as CUDA C++, which rejects some valid C."] if attempts.listing.tag == "c" else []
    if attempt.undefined and not remarks and (structure.is_program or attempts.listing.setup):
        advice.append(_DEFINE_IT)
    return replace(result, remarks=remarks, advice=tuple(advice))


def _own_errors(attempts: Attempts, attempt: Attempt) -> list[Diagnostic]:
    structure = attempts.structure
    if structure.fragment_reason:
        return []
    if attempts.listing.setup or (structure.is_program and not attempt.context.assumed):
        return attempt.errors
    if any(error.at and structure.is_near_gap(error.at.line - 1) for error in attempt.errors[:1]):
        return []
    if not (attempt.context.assumed or attempt.lacks_names):
        return attempt.errors
    return [error for error in attempt.listing_errors if _is_own(error, attempts, attempt)]


def _is_own(error: Diagnostic, attempts: Attempts, attempt: Attempt) -> bool:
    structure = attempts.structure
    if error.at and structure.is_near_gap(error.at.line - 1):
        return False
    if is_missing_name(error):
        return structure.is_program or any(map(attempts.context_builder.names.explain, _suspects(error, attempts)))
    if _SYNTAX_ERROR.match(error.message):
        # It may follow from an unknown type or macro. Loose lines with no semicolon at all are only notation.
        is_notation = structure.has_statements and not any(";" in line for line in structure.lines)
        earlier = attempt.errors[: attempt.errors.index(error)]
        return not is_notation and not any(is_missing_name(e) or _SYNTAX_ERROR.match(e.message) for e in earlier)
    if not _TYPE_ERROR.search(error.message) and (attempt.lacks_names or not structure.is_whole):
        return False
    # nvcc lets an undefined name match any type, so an error that remains without the declarations is not theirs.
    bare = attempts.without_declarations(attempt)
    return any(other.at == error.at and _kind(other) == _kind(error) for other in bare.errors)


def _suspects(error: Diagnostic, attempts: Attempts) -> list[str]:
    """The names that an error may be about. nvcc does not name a misspelt specifier, such as `__global`."""
    if name := undefined_name(error):
        return [name]
    line = attempts.structure.lines[error.at.line - 1 : error.at.line] if error.at else []
    return re.findall(r"^\s*(_\w+)", "".join(line))


def _kind(error: Diagnostic) -> str:
    """The message without the names and types that it quotes."""
    return re.sub(r'"[^"]*"', "", error.message.partition("argument types")[0])


def _fragment(attempts: Attempts, attempt: Attempt) -> ListingResult:
    structure, builder = attempts.structure, attempts.context_builder
    libraries = [f"{scope}::" for piece in structure.pieces for scope in builder.libraries_of(piece)]
    first = attempt.errors[0]
    advice: tuple[str, ...] = ()
    if structure.fragment_reason:
        reason = structure.fragment_reason
    elif attempt.lacks_names and libraries:
        reason = f"It uses {quoted(libraries)}, but does not include that library."
    elif attempt.undefined:
        reason, advice = f"Nothing in the course defines {quoted(attempt.undefined, 6)}.", (_DEFINE_IT,)
    elif first.at and structure.is_near_gap(first.at.line - 1):
        reason = "It leaves a gap for the reader to fill."
    elif attempt.context.is_guess:
        reason, advice = "cuinspect could not guess a context for it.", ("Give it one in a hidden `setup` comment.",)
    else:
        reason, advice = f"It needs more context: {first.message}.", (_DEFINE_IT,)
    inspection = None if attempt.context.is_guess else attempt.inspection
    return replace(attempts.result_of(attempt), status="fragment", inspection=inspection, reason=reason, advice=advice)
