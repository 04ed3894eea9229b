"""What an instruction does apart from computing values: it accesses memory, synchronizes or transfers control."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from inspector.ir.expr import Expr, Op, Variable
from inspector.ir.fragments import Fragment
from inspector.ir.operations import Register
from inspector.ir.types import Type

# The parameters of a call live in local memory. "param" holds only a kernel's own.
Space = Literal["global", "shared", "local", "const", "param", "generic"]
Order = Literal["weak", "volatile", "relaxed", "acquire", "release", "acq_rel"]
Scope = Literal["block", "cluster", "device", "system"]


class Effect(Struct, frozen=True):
    """An effect may have results, which the operation's assignments read as `Op.RESULT`."""

    @property
    def result_bits(self) -> tuple[int, ...]:
        return ()

    def iter_operands(self) -> Iterator[Expr]:
        for name in self.__struct_fields__:
            field = getattr(self, name)
            yield from (item for item in (field if isinstance(field, tuple) else (field,)) if isinstance(item, Expr))


class Load(Effect, frozen=True):
    """Reads `count` adjacent elements, which are its results."""

    space: Space
    address: Expr
    bits: int
    count: int = 1
    order: Order = "weak"
    scope: Scope = "device"

    @property
    def result_bits(self) -> tuple[int, ...]:
        return (self.bits,) * self.count


class Store(Effect, frozen=True):
    space: Space
    address: Expr
    values: tuple[Expr, ...]  # adjacent elements of one width
    order: Order = "weak"
    scope: Scope = "device"


class Atomic(Effect, frozen=True):
    """Replaces adjacent elements. Its results are their old values, and `updates[i]` may read result i."""

    space: Space
    address: Expr
    updates: tuple[Expr, ...]
    order: Order = "relaxed"
    scope: Scope = "device"

    @property
    def result_bits(self) -> tuple[int, ...]:
        return tuple(update.bits for update in self.updates)


class AsyncCopy(Effect, frozen=True):
    """Starts a copy from global to shared memory. The bytes past `source_size` are filled with zeros."""

    destination: Expr
    source: Expr
    size: int
    source_size: Expr
    bypasses_l1: bool = False


class AsyncWait(Effect, frozen=True):
    """Optionally closes the thread's current group of copies, then waits until at most `pending` groups remain."""

    commits: bool
    pending: int | None  # None waits for nothing


class LoadMatrices(Effect, frozen=True):
    """A warp loads 8 × 8 matrices of halves, one for each result. Each eight lanes give the addresses of one's rows."""

    space: Space
    address: Expr
    count: int
    transposes: bool

    @property
    def result_bits(self) -> tuple[int, ...]:
        return (32,) * self.count


class StoreMatrices(Effect, frozen=True):
    """The reverse of `LoadMatrices`."""

    space: Space
    address: Expr
    values: tuple[Expr, ...]
    transposes: bool


class TransposeMatrix(Effect, frozen=True):
    """A warp transposes the 8 × 8 matrix of halves that it holds in one register."""

    value: Expr

    @property
    def result_bits(self) -> tuple[int, ...]:
        return (32,)


class MatrixMultiply(Effect, frozen=True):
    """A warp computes a × b + c. Its results are laid out like c."""

    a: tuple[Expr, ...]
    b: tuple[Expr, ...]
    c: tuple[Expr, ...]
    fragments: tuple[Fragment, Fragment, Fragment]
    saturates: bool
    steps: int = 1  # the GPU rounds after each of this many equal parts of the inner dimension

    @property
    def result_bits(self) -> tuple[int, ...]:
        return tuple(register.bits for register in self.c)


class Series(Effect, frozen=True):
    """Accesses and waits for copies that one instruction performs in order. Its results are all of theirs."""

    effects: tuple[Effect, ...]

    @property
    def result_bits(self) -> tuple[int, ...]:
        return tuple(bits for effect in self.effects for bits in effect.result_bits)

    def iter_operands(self) -> Iterator[Expr]:
        return (operand for effect in self.effects for operand in effect.iter_operands())


class Fence(Effect, frozen=True):
    scope: Scope


class Barrier(Effect, frozen=True):
    """With a `vote`, its results are the number of threads that voted true, and the number that voted false."""

    number: Expr
    threads: Expr | None = None  # None for the whole block
    waits: bool = True  # false for `bar.arrive`
    vote: Expr | None = None

    @property
    def result_bits(self) -> tuple[int, ...]:
        return (32, 32) if self.vote else ()


class WarpSync(Effect, frozen=True):
    """The threads that `mask` names wait for each other. Its subclasses also exchange values."""

    mask: Expr | None  # None for the threads that happen to be converged


class Shuffle(WarpSync, frozen=True):
    value: Expr
    source_lane: Expr

    @property
    def result_bits(self) -> tuple[int, ...]:
        return (self.value.bits,)


class WarpReduce(WarpSync, frozen=True):
    """Combines one value from each thread with an integer operator. A ballot is an OR of one bit for each lane."""

    op: Op
    type: Type
    value: Expr

    @property
    def result_bits(self) -> tuple[int, ...]:
        return (self.value.bits,)


class Match(WarpSync, frozen=True):
    """Its results are the mask of the threads that hold the same value, and the mask of all that take part."""

    value: Expr

    @property
    def result_bits(self) -> tuple[int, ...]:
        return 32, 32


class Jump(Effect, frozen=True):
    """To the operation's only target, or to the one that `index` chooses."""

    index: Expr | None = None


class Call(Effect, frozen=True):
    """The arguments and the return values are passed in local memory."""

    target: Expr
    arguments: tuple[Variable, ...]
    returns: tuple[Variable, ...]


class CallSubroutine(Effect, frozen=True):
    """A call within one SASS function. The callee shares the caller's registers."""

    position: int


class Return(Effect, frozen=True):
    """From a call. In a kernel's own body it ends the thread."""


class Exit(Effect, frozen=True):
    """Ends the thread."""


class Trap(Effect, frozen=True):
    """Aborts the launch."""


class Unsupported(Effect, frozen=True):
    """An effect that is not modelled. It may change every register that the operation writes."""

    writes: tuple[Space, ...] = ("global", "shared", "local")
    synchronizes: bool = True  # whether it may order accesses of different threads


def iter_accesses(effect: Effect | None) -> Iterator[Load | Store | Atomic | LoadMatrices | StoreMatrices]:
    """The parts of an effect that have one state space and one address."""
    if isinstance(effect, Series):
        yield from (access for part in effect.effects for access in iter_accesses(part))
    elif isinstance(effect, Load | Store | Atomic | LoadMatrices | StoreMatrices):
        yield effect


def deciding_operands(effect: Effect) -> list[Expr]:
    """Of an access its address, and of any other effect all its operands."""
    return [access.address for access in iter_accesses(effect)] or list(effect.iter_operands())


class Semantics(Struct, frozen=True):
    """What one operation does: where `guard` holds, the effect happens, and then all the assignments at once."""

    assignments: tuple[tuple[Register, Expr], ...] = ()
    effect: Effect | None = None
    guard: Expr | None = None

    def iter_expressions(self) -> Iterator[Expr]:
        yield from (value for _, value in self.assignments)
        if self.effect:
            yield from self.effect.iter_operands()
        if self.guard:
            yield self.guard
