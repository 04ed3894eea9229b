"""A value of the host's code, in terms of the variables that only a run settles."""

from inspector.model.record import Record


class Premise(Record):
    """A value that the source does not give."""

    name: str  # of a variable, or of the option that gives a size
    text: str  # as in "`n` = 1,000"
    is_picked: bool = False  # by cuinspect, and not by the user

    @property
    def sentence(self) -> str:
        return f"{'Assumed' if self.is_picked else 'Given'}: {self.text}."


class Formula(Record):
    """`operator` is one of C++'s, `?:`, `cast`, `min`, `max`, `ceil`, `floor`, or one of these:

    constant   it has a `value`
    name       `text` stands for its one operand, or with none is open
    parameter  the same for a function's parameter, whose operand is in the caller's names
    unknown    nothing can be said of it
    """

    operator: str
    type: str
    operands: tuple["Formula", ...] = ()
    text: str = ""
    value: int | float | None = None
    likely: int | float | None = None  # what an open variable starts with
    assumed: tuple[Premise, ...] = ()
    is_passing: bool = False  # its names may have other values later in their function
    size: int = 1  # nodes

    @property
    def is_open_name(self) -> bool:
        return bool(self.text) and not self.operands and self.value is None

    @property
    def plain(self) -> "Formula":
        """What stands under its names and casts."""
        is_wrapper = self.operator in ("name", "parameter", "cast") and self.operands
        return self.operands[0].plain if is_wrapper else self

    @property
    def integer(self) -> int | None:
        return None if self.value is None else int(self.value)
