"""Runs a chapter's programs, and compares the output that the chapter quotes with what they print.

$ nvcc -o sizes sizes.cu && ./sizes
16
"""

import re

from msgspec.structs import replace

from inspector.model.run import SIMULATED_SUFFIX, Run
from inspector.teach.compile.compiler import SOURCE_ERRORS, Compiler
from inspector.teach.listings.results import ListingResult
from inspector.teach.listings.structure import Structure
from inspector.teach.read.classify import SHELL_LINE
from inspector.teach.read.document import Document

_RUN = re.compile(r"(?:^|[\s$>&;!])\./[\w.-]+\s*$")  # with no arguments
_OUTPUT_TAGS = ("", "text", "txt", "output", "console", "none", "plaintext")
_LEAD_IN = re.compile(r"(?i)\b(?:output|prints?|result)\b[^.]*$")
_CHANGES_BY_RUN = re.compile(
    r"(?i)\d\s*(?:[mnµu]?s|sec\w*|[GM]B/s|[GT]FLOP\S*)\b|\btime\b|elapsed|\b0x[\da-f]{6,}|\.\.\.|…"
)


def with_output(document: Document, result: ListingResult, compiler: Compiler) -> ListingResult:
    """Runs the listing if it is a whole program."""
    if not (result.job and result.status == "compiled" and not result.is_guess):
        return result
    if not Structure(result.listing.text).has_main:
        return result
    try:
        run = compiler.run(result.job)
    except SOURCE_ERRORS as error:
        return replace(result, remarks=(*result.remarks, f"It could not be run. {error}"))
    return replace(result, run=run, remarks=(*result.remarks, *_differences(_quoted_lines(document, result), run)))


def _differences(quoted: list[str], run: Run) -> list[str]:
    """Line order is ignored, because threads print in any order."""
    output = run.output.replace(SIMULATED_SUFFIX, "")
    printed = [" ".join(line.split()) for line in output.splitlines() if line.strip()]
    wrong = [line for line in quoted if line not in printed and not _CHANGES_BY_RUN.search(line)]
    if not wrong:
        return []
    instead = next((f"`{line}`" for line in printed if line not in quoted), "no such line")
    return [f"The chapter quotes `{wrong[0]}` as its output, but the program prints {instead}."]


def _quoted_lines(document: Document, result: ListingResult) -> list[str]:
    """The quoted output: the lines after the command that runs the program, or a block introduced as its output."""
    is_running = False
    for snippet in document.snippets:
        if snippet.kind != "other" or document.listing_above(snippet.line) != result.listing:
            continue
        lines = [" ".join(line.split()) for line in snippet.text.split("\n") if line.strip()]
        commands = [index for index, line in enumerate(lines) if SHELL_LINE.match(line)]
        if runs := [index for index in commands if _RUN.search(lines[index])]:
            end = next((index for index in commands if index > runs[0]), len(lines))
            if output := [line for line in lines[runs[0] + 1 : end] if not line.startswith("#")]:
                return output
            is_running = True
        elif not commands and snippet.tag in _OUTPUT_TAGS:
            is_announced = snippet.tag == "output" or _LEAD_IN.search(document.paragraphs_around(snippet)[0])
            return lines if is_running or is_announced else []
        elif any("./" in lines[index] and not lines[index].count("nvcc") for index in commands):
            return []  # it is run with arguments, or under a profiler
    return []
