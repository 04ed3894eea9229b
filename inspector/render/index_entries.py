"""What an index page says about one file and its kernels."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.model.architecture import Arch
from inspector.model.record import Record
from inspector.render.blocks import Figure


class KernelRow(Record):
    file: str
    arch: Arch
    symbol: str
    name: str
    title: str
    figures: tuple[Figure, ...]  # one for each column of the project's table


@dataclass
class IndexEntry:
    source: str
    title: str
    lesson: str
    outcome: str
    is_problem: bool
    link: str | None
    findings: Sequence[str] = ()
    kernels: Sequence[KernelRow] = ()
