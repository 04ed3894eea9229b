"""Run-time values that the user supplies. They do not affect the compile."""

from collections.abc import Sequence

from inspector.model.record import Record

Sizes = tuple[int, int, int]


class Premise(Record):
    """A value that the source does not give."""

    name: str  # of a variable, or of the option that gives a size
    text: str  # as in "`n` = 1,000"
    is_picked: bool = False  # by cuinspect, and not by the user

    @property
    def sentence(self) -> str:
        return f"{'Assumed' if self.is_picked else 'Given'}: {self.text}."


class Assumptions(Record):
    values: tuple[tuple[str, int | float], ...] = ()  # by the name of a variable or a parameter
    grid: Sizes | None = None
    block: Sizes | None = None
    shared_bytes: int | None = None
    gpus: tuple[str, ...] = ()  # the products that `-a` named, as typed

    def overruled_by(self, other: "Assumptions") -> "Assumptions":
        return Assumptions(
            tuple((dict(self.values) | dict(other.values)).items()),
            other.grid or self.grid,
            other.block or self.block,
            self.shared_bytes if other.shared_bytes is None else other.shared_bytes,
            other.gpus or self.gpus,
        )

    @property
    def words(self) -> list[str]:
        """The command-line options that give these assumptions."""
        words = [f"--assume {name}={value}" for name, value in self.values]
        for option, sizes in (("--grid", self.grid), ("--block", self.block)):
            if sizes:
                words.append(f"{option} {','.join(map(str, sizes)).removesuffix(',1').removesuffix(',1')}")
        return words if self.shared_bytes is None else [*words, f"--shared {self.shared_bytes}"]


NO_ASSUMPTIONS = Assumptions()


def sizes_text(sizes: Sequence[int | None]) -> str:
    """Formats a grid or block size, leaving out trailing dimensions of 1."""
    shown = list(sizes)
    while len(shown) > 1 and shown[-1] == 1:
        shown.pop()
    return " \N{MULTIPLICATION SIGN} ".join(f"{size:,}" for size in shown)
