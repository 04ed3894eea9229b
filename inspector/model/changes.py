"""The records that describe how two builds differ. A `Comparison` holds them all."""

from math import prod
from typing import Literal, NamedTuple, get_args

from inspector.model.architecture import Arch
from inspector.model.capture import Note
from inspector.model.code import Instruction
from inspector.model.findings import Finding
from inspector.model.profile import Metric
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.model.trial import Trial

Level = Literal["ptx", "sass"]
Verdict = Literal["identical", "same", "changed", "added", "removed"]
RowKind = Literal["equal", "spelling", "changed"]
Resource = Literal["spills", "local_memory", "registers", "shared", "occupancy"]
Span = tuple[int, int]  # start and end offsets in a line

# Register and shared memory counts matter only through these.
PERFORMANCE_RESOURCES: tuple[Resource, ...] = ("spills", "occupancy", "local_memory")
COSTLY_EXCESS = 1.5  # times the ideal cost of an access. A request that is merely unaligned stays below it


class Line(Record):
    """One side of a row of an aligned listing."""

    text: str
    marks: tuple[Span, ...] = ()  # the characters that really changed
    at: Location | None = None
    instruction: Instruction | None = None
    parts: tuple[int, ...] = ()  # the instruction's marked operands, by index

    @property
    def is_barrier(self) -> bool:
        return bool(self.at and self.instruction and self.instruction.opcode.lower().startswith("bar"))

    @property
    def marked_parts(self) -> tuple[Span, ...]:
        """The spans to highlight. There are none if the whole line changed."""
        return () if self.marks == ((0, len(self.text)),) else self.marks


class Row(Record):
    """One row of an aligned listing."""

    kind: RowKind
    old: Line | None
    new: Line | None


class OpcodeCount(Record):
    """How often each side uses one operation, counting equivalent opcodes together."""

    opcode: str
    old: int
    new: int


class CountChange(Record):
    """How many instructions of one operation were gained, or lost."""

    name: str
    size: int  # the bytes that a load or store moves
    change: int
    since: Arch | None
    is_bookkeeping: bool  # integer arithmetic, a move or a branch


class Replacement(Record):
    """Instructions that differ in nothing but their opcode, or in one number."""

    old: str
    new: str
    count: int
    within: str | None = None  # the opcode, where a number changed


class LoopShape(Record):
    """How one source loop was compiled. `unroll` and `instructions` describe its most unrolled copy."""

    copies: int
    remainders: int = 0  # among the copies
    unroll: int | None = None
    instructions: int = 0
    is_inner: bool = False
    is_hidden: bool = False  # it comes from a library or from the compiler
    is_fully_unrolled: bool = False


class LoopChange(Record):
    old: LoopShape | None
    new: LoopShape | None


class LineChange(Record):
    """What changed in the code of one source line. If neither side has a line, it covers the whole function."""

    old_at: Location | None
    new_at: Location | None
    is_edited: bool  # the other side's source has no such line
    loop: LoopChange | None
    replaced: tuple[Replacement, ...]
    count_changes: tuple[CountChange, ...]
    rearranged: tuple[str, ...]  # operations whose operands, modifiers or order changed

    @property
    def at(self) -> Location | None:
        return self.new_at or self.old_at


class CodeChange(Record):
    """One function's PTX, or its SASS, on both sides."""

    level: Level
    rows: tuple[Row, ...]
    counts: tuple[OpcodeCount, ...] = ()  # only those that differ
    lines: tuple[LineChange, ...] = ()

    def count(self, kind: RowKind) -> int:
        return sum(row.kind == kind for row in self.rows)


class KernelStats(Record):
    """The resources that one side of a function uses. A number that the input does not provide is None."""

    registers: int | None = None
    shared_bytes: int | None = None
    stack_bytes: int | None = None
    spill_bytes: int | None = None  # stores and loads
    ptx_instructions: int | None = None
    sass_instructions: int | None = None
    code_bytes: int | None = None
    block: tuple[int, ...] | None = None  # of its launch
    is_block_assumed: bool = False  # so `blocks_per_sm` is only an example
    dynamic_shared_bytes: int = 0
    blocks_per_sm: int | None = None
    occupancy: float | None = None  # theoretical, from 0 to 1
    limited_by: tuple[str, ...] = ()
    blocks_by_size: tuple[tuple[int, int], ...] = ()  # resident blocks for each block size that the kernel allows
    assumed: tuple[str, ...] = ()  # the assumptions behind `blocks_per_sm`
    findings: tuple[Finding, ...] | None = None

    @property
    def threads(self) -> int | None:
        return prod(self.block) if self.block else None

    @property
    def known_blocks_per_sm(self) -> int | None:
        return None if self.is_block_assumed else self.blocks_per_sm

    @property
    def all_shared_bytes(self) -> int | None:
        return None if self.shared_bytes is None else self.shared_bytes + self.dynamic_shared_bytes

    def cost(self, kind: Resource) -> int | None:
        """Higher is worse. Occupancy counts resident threads, since the two sides may use different block sizes."""
        if kind == "spills" and self.spill_bytes is None:  # a built file does not record them, but they need a stack
            return 0 if self.stack_bytes == 0 else None
        if kind == "occupancy":
            blocks = self.known_blocks_per_sm
            return None if blocks is None else -blocks * (self.threads or 0)
        return {
            "spills": self.spill_bytes,
            "local_memory": self.stack_bytes,
            "registers": self.registers,
            "shared": self.all_shared_bytes,
        }[kind]


class AccessCost(NamedTuple):
    actual: int  # sectors or wavefronts per request
    ideal: int

    @property
    def excess(self) -> float:
        return self.actual / self.ideal


class AccessChange(Record):
    """An access whose cost changed. A side's cost is None if it has no such access."""

    at: Location | None  # on the new side, if that has the access
    space: str
    kind: str
    array: str | None
    old: AccessCost | None
    new: AccessCost | None

    @property
    def slowdown(self) -> float:
        return (self.new.excess if self.new else 1) - (self.old.excess if self.old else 1)


class WorkChange(Record):
    metric: Metric
    old: int
    new: int
    is_exact: bool


class CostChanges(Record):
    accesses: tuple[AccessChange, ...] = ()
    work: tuple[WorkChange, ...] = ()  # the totals of the first launch
    assumed: tuple[str, ...] = ()  # the values that were picked for that launch


class Cause(Record):
    """A reason for the verdict `changed` other than the function's own instructions."""

    kind: Literal[
        "parameters",
        "directives",
        "callee",
        "left_out",
        "pointers",
        "variable",
        "layout",
        "module",
        "unread",
        "constants",
        "machine_code",
        "no_code",
    ]
    subject: str = ""


class KernelChange(Record):
    """The verdict on one kernel or device function."""

    name: str  # unqualified
    title: str
    kind: Literal["kernel", "function"]
    verdict: Verdict
    old_symbol: str | None
    new_symbol: str | None
    old: KernelStats | None = None
    new: KernelStats | None = None
    code: CodeChange | None = None
    machine: CodeChange | None = None  # the SASS, where the PTX is identical and the SASS is not
    causes: tuple[Cause, ...] = ()
    old_title: str | None = None  # where it was renamed. An `added` kernel is compared with one that it resembles
    new_findings: tuple[Finding, ...] = ()
    costs: CostChanges = CostChanges()
    trial: Trial | None = None  # if the verdict is `changed`, or if the kernel is launched differently

    @property
    def is_changed(self) -> bool:
        return self.verdict not in ("identical", "same")

    def growth(self, kind: Resource) -> int:
        """How much the cost of a resource rose, or 0 if it is unknown. A new kernel starts with no local memory."""
        old, new = (side.cost(kind) if side else None for side in (self.old, self.new))
        if self.old is None and kind in ("spills", "local_memory"):
            old = 0
        return 0 if old is None or new is None else new - old

    @property
    def size_that_loses_most(self) -> tuple[int, int, int] | None:
        """If a block size is unknown: the size that loses the most resident threads, and its blocks on each side."""
        if not (self.old and self.new and (self.old.is_block_assumed or self.new.is_block_assumed)):
            return None
        pairs = zip(self.old.blocks_by_size, self.new.blocks_by_size, strict=False)
        losses = [(size, old, new) for (size, old), (_, new) in pairs if new < old]
        return max(losses, key=lambda loss: loss[0] * (loss[1] - loss[2]), default=None)

    @property
    def occupancy_change(self) -> float:
        """At an assumed block size, only a change that the kernel's own resources cause is counted."""
        old, new = self.old, self.new
        if not (old and new) or old.occupancy is None or new.occupancy is None:
            return 0
        if (old.blocks_per_sm, old.threads) == (new.blocks_per_sm, new.threads):  # only the size of the SM differs
            return 0
        if old.is_block_assumed or new.is_block_assumed:
            lower = old if old.occupancy < new.occupancy else new
            if old.threads != new.threads or {"warps", "blocks"} & set(lower.limited_by):
                return 0
        return new.occupancy - old.occupancy

    def slowdown(self, effect: Resource | AccessChange) -> float:
        """Positive if it changed for the worse, and negative if for the better."""
        if isinstance(effect, AccessChange):
            return effect.slowdown
        return -self.occupancy_change if effect == "occupancy" else self.growth(effect)

    @property
    def worse(self) -> list[Resource | AccessChange]:
        return [each for each in (*self.costs.accesses, *PERFORMANCE_RESOURCES) if self.slowdown(each) > 0]

    @property
    def better(self) -> list[Resource | AccessChange]:
        return [each for each in (*self.costs.accesses, *PERFORMANCE_RESOURCES) if self.slowdown(each) < 0]

    @property
    def outcome(self) -> str | None:
        return self.trial.outcome if self.trial else None

    @property
    def is_broken(self) -> bool:
        """Whether the edit changed more than the rounding of the results, or introduced a finding."""
        difference = self.trial and self.trial.difference
        return "findings" in self.consequences or bool(difference and not difference.is_rounding_only)

    @property
    def removed_barriers(self) -> list[Location]:
        """The old lines that had a `__syncthreads` or `__syncwarp`, if the new code has fewer."""
        if not self.code:
            return []
        old, new = (
            [line.at for row in self.code.rows if (line := getattr(row, side)) and line.is_barrier]
            for side in ("old", "new")
        )
        gone = (line for line in self.code.lines if line.old_at in old and line.new_at not in new)
        return [line.old_at for line in gone if line.old_at and (len(set(new)) < len(set(old)) or line.is_edited)]

    @property
    def consequences(self) -> list[str]:
        """The kinds of `--fail-on` that apply to it."""
        has_finding = not all(finding.is_advice for finding in self.new_findings)
        applies = {"changed": self.is_changed, "differs": self.outcome == "differs", "findings": has_finding}
        applies.update((kind, self.growth(kind) > 0) for kind in get_args(Resource))
        applies["occupancy"] |= self.size_that_loses_most is not None
        return [kind for kind in applies if applies[kind]]

    @property
    def gained(self) -> list[str]:
        return [count.opcode for count in self.code.counts if not count.old] if self.code else []

    @property
    def lost(self) -> list[str]:
        return [count.opcode for count in self.code.counts if not count.new] if self.code else []


class Build(Record):
    """One side of a step."""

    label: str  # what distinguishes it from the other side
    name: str
    arch: Arch | None  # None where it could not be built
    source: dict[Location, str]  # the user's lines that the listings refer to
    nvvm: str | None = None  # the version that made its PTX


class OutputChange(Record):
    """How the two programs' standard output and exit status compare."""

    outcome: Literal["agrees", "differs"] | None
    statuses: tuple[int | None, int | None] = (None, None)
    line: int | None = None  # the first that differs
    old: str | None = None  # None if the output ends before it
    new: str | None = None
    is_rounding_only: bool = False
    is_empty: bool = False
    timing_lines: int = 0  # that differ only in times or rates
    reason: str = ""  # for no outcome


class Transition(Record):
    """One step: an old build against a new one."""

    old: Build
    new: Build
    level: Level
    kernels: tuple[KernelChange, ...]
    raw: str | None = None  # the plain text diff, where that was asked for
    file: str | None = None  # within the folders that were compared
    error: str | None = None  # why that file could not be compared
    new_findings: tuple[Finding, ...] | None = None  # including those of host code. None if a side has no source
    output: OutputChange | None = None  # with `--run`

    @property
    def title(self) -> str:
        sides = " → ".join(dict.fromkeys((self.old.label, self.new.label)))
        return f"{self.file}: {sides}" if self.file and self.file not in sides else sides

    @property
    def changed(self) -> bool:
        return any(kernel.is_changed for kernel in self.kernels)


class GateResult(Record):
    """The outcome of one kind of `--fail-on`."""

    kind: str
    failed: tuple[KernelChange | Finding | Transition, ...]
    unchecked: tuple[KernelChange | Transition, ...]  # those for which it could not be evaluated, which also fails


class Comparison(Record):
    """The verdicts on two builds, or on each step through several. Every output is made from this."""

    name: str
    steps: tuple[Transition, ...]
    notes: tuple[Note, ...] = ()

    @property
    def kernels(self) -> list[KernelChange]:
        """The kernels of every step, in order."""
        return [kernel for step in self.steps for kernel in step.kernels]

    @property
    def changed(self) -> bool:
        return any(step.changed for step in self.steps)

    def __repr__(self) -> str:
        return f"<Comparison of {self.name}>"
