"""One run of `annotate` over some documents: every marker judged, and every listing settled if that is wanted."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from inspector.errors import InputError
from inspector.teach.compiler import SOURCE_ERRORS, Compiler, Job
from inspector.teach.document import Document, Snippet
from inspector.teach.freshness import Verdict, judge
from inspector.teach.listings import Outcome, Survey
from inspector.teach.orders import Order, read_order
from inspector.teach.quoting import release_of
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import find_toolkit

RunAll = Callable[[Callable[[Any], Any], Sequence[Any], str], list[Any]]


@dataclass
class Chapter:
    document: Document
    orders: list[Order] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)


class Annotator:
    def __init__(self, compiler: Compiler, commands: Mapping[str, click.Command], run_all: RunAll) -> None:
        self.compiler = compiler
        self.commands = commands
        self.run_all = run_all
        with Workspace(compiler.timeout) as workspace:  # first, so that a missing toolkit is never a pass
            self.version = find_toolkit(compiler.toolkit).version(workspace)
        self.release = release_of(self.version)

    def judge_markers(self, chapters: Sequence[Chapter], *, may_run: bool) -> None:
        for chapter in chapters:
            for marker in chapter.document.markers:
                try:
                    chapter.orders.append(read_order(marker, chapter.document, self.commands))
                except InputError as error:
                    chapter.verdicts.append(Verdict(marker, "error", str(error)))
        work = [(chapter, order) for chapter in chapters for order in chapter.orders]
        # Distinct compiles go first, or the markers of one listing would fill the pool and wait for each other.
        shown = (order for _, order in work if order.marker.verb == "show" and (may_run or not order.needs_run))
        self.run_all(self._compile, list(dict.fromkeys(order.jobs[0] for order in shown)), "Compiling")

        def judge_one(pair: tuple[Chapter, Order]) -> Verdict:
            return judge(pair[1], pair[0].document, self.compiler, self.version, may_run=may_run)

        for (chapter, _), verdict in zip(work, self.run_all(judge_one, work, "Quoting"), strict=True):
            chapter.verdicts.append(verdict)
        for chapter in chapters:
            chapter.verdicts.sort(key=lambda verdict: verdict.marker.line)

    def settle_listings(self, chapters: Sequence[Chapter]) -> None:
        work = []
        for chapter in chapters:
            quoted_by: dict[Snippet, tuple[Job, bool]] = {}
            for order in chapter.orders:
                if order.listing:
                    quoted_by.setdefault(order.listing, (order.jobs[0], order.words.options.get("expect_error", False)))
            survey = Survey(chapter.document, self.compiler, quoted_by)
            work += [(chapter, survey, listing) for listing in chapter.document.listings]
        outcomes = self.run_all(lambda item: item[1].settle(item[2]), work, "Compiling")
        for (chapter, _, _), outcome in zip(work, outcomes, strict=True):
            chapter.outcomes.append(outcome)

    def _compile(self, job: Job) -> None:
        with contextlib.suppress(*SOURCE_ERRORS):  # each marker reports it, with its own line
            self.compiler.inspect(job)
