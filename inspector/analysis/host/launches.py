"""Gives each launch site its invocations, from the execution of the host code, and the verdict that they share."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec.structs import replace

from inspector.analysis.host.execution.attributes import ATTRIBUTE_SETTERS
from inspector.analysis.host.execution.calls import api_name
from inspector.analysis.host.execution.events import KernelCall, Trace
from inspector.analysis.host.facts import HostFacts
from inspector.analysis.host.settings import settings_of
from inspector.analysis.launch.callees import Callees
from inspector.analysis.launch.conditions import condition_text, written_sizes
from inspector.analysis.launch.inequalities import Solver
from inspector.analysis.launch.invocations import (
    iter_inputs,
    map_quantities,
    unknown_size,
    with_assumptions,
)
from inspector.analysis.launch.limits import Settings
from inspector.analysis.launch.verdicts import Circumstances, Judge, Outcome
from inspector.formats.gimple import Position
from inspector.formats.kernel_names import kernel_names
from inspector.ir.expr import Expr, constant
from inspector.ir.printer import format_expression
from inspector.model.assumptions import Assumptions
from inspector.model.quantity import Quantity
from inspector.model.source import Geometry, Invocation, KernelVerdict, Launch

_NEVER_REACHED = "The launch is never reached with the values that this file gives, as long as CUDA's calls succeed."
_NO_CODE = "The launch was not compiled: its template is never instantiated, or its branch is discarded."
_UNCALLED = "Nothing calls its function, so the host compiler made no code from which to read its sizes."
_NO_GIMPLE = "Its sizes are not plain numbers, and host code is analysed only if gcc compiles it."
_DEVICE_PROPERTY = re.compile(r"\b(?:major|minor|sharedMemPer\w+|regsPer\w+)$")
_LITERALS = re.compile(r"(?:dim3 ?)?[({]?(\d{1,9})(?:, ?(\d{1,9}))?(?:, ?(\d{1,9}))?[)}]?")
_LONGEST_SUBJECT = 60  # characters

_Run = tuple[Trace, KernelCall]
_Result = tuple[Invocation, list[Outcome]]


class LaunchAnalysis:
    def __init__(self, host: HostFacts, judge: Judge, assumptions: Assumptions) -> None:
        self._traces = host.traces
        self._kernels = host.kernels
        self._given = host.given
        self._judge = judge
        self._assumptions = assumptions
        self._runs = _by_position(host.traces.covering)
        self._results: dict[int, _Result] = {}  # by the id of a call, which its trace keeps alive

    def runs(self, launch: Launch) -> list[_Run]:
        runs = (run for position in launch.compiled_at for run in self._runs[Position(*position)])
        return [(trace, call) for trace, call in runs if self._given.is_reached(call.guard)]

    def judged(self, launch: Launch) -> Launch:
        runs = self.runs(launch)
        launch = self._with_kernels(launch, runs)
        if reason := self._judge.exemption(launch.symbols):
            return replace(launch, reason=reason)
        if not launch.has_code:
            return replace(launch, reason=_NO_CODE, geometry=_literal_invocation(launch).geometry)
        if runs:
            return self._combined(launch, [self._evaluated(launch, *run) for run in runs])
        if not launch.compiled_at:
            return self._from_literals(launch)
        # Only today's callers keep it from running. That is no reason to withhold an answer, nor to raise an alarm.
        dormant = self._dormant_runs(launch)
        launch = self._with_kernels(launch, dormant)
        for_any_call = self._combined(launch, [self._evaluated(launch, *run) for run in dormant])
        if for_any_call.rulings and all(ruling.verdict != "fails" for ruling in for_any_call.rulings):
            return replace(for_any_call, invocations=())
        return replace(launch, reason=_NEVER_REACHED, geometry=for_any_call.geometry)

    def invocation(self, launch: Launch, trace: Trace, call: KernelCall) -> Invocation:
        """One execution of a launch, with the user's assumptions applied."""
        return self._evaluated(launch, trace, call)[0]

    def solver(self, call: KernelCall | None) -> Solver:
        """For the path that leads to a call, in the names that are in scope there."""
        values = self._traces.values

        def text_of(value: Expr) -> str | None:
            names = (name for name, depth in values.aliases.get(value, {}).items() if call and depth < len(call.stack))
            return next(names, None) or format_expression(value, limit=_LONGEST_SUBJECT)

        return Solver(values.simplifier, text_of, call.guard if call else ())

    def _dormant_runs(self, launch: Launch) -> list[_Run]:
        """The launch as it would run if its own function were called with unknown arguments."""
        called_at = self._traces.program.dump.called_at
        callers = {edge.caller for at, column in launch.compiled_at for edge in called_at[at] if edge.column == column}
        runs = _by_position(map(self._traces.of, sorted(callers)))
        return [run for position in launch.compiled_at for run in runs[Position(*position)]]

    def entries(self, call: KernelCall) -> tuple[str, ...]:
        """The runtime's functions bypass the wrapper, so a null wrapper does not keep them from a kernel."""
        callees = self._kernels.get(call.function or "", Callees())
        bypassed = (entry for null in callees.null_launches if null.is_built and call.api for entry in null.entries)
        return (*callees.symbols, *bypassed)

    def _with_kernels(self, launch: Launch, runs: list[_Run]) -> Launch:
        """Execution reveals where a pointer leads."""
        if not runs or (launch.kind == "host" and launch.is_resolved) or launch.null_launches:
            return launch
        entries = [self.entries(call) for _, call in runs]
        symbols = tuple(dict.fromkeys(symbol for each in entries for symbol in each))
        if not all(entries):
            return replace(launch, symbols=launch.symbols or symbols, is_resolved=False)
        names = {kernel_names(symbol).name for symbol in symbols}
        return replace(launch, symbols=symbols, is_resolved=True, kernel=names.pop() if len(names) == 1 else None)

    def _evaluated(self, launch: Launch, trace: Trace, call: KernelCall) -> _Result:
        if id(call) not in self._results:
            self._results[id(call)] = self._evaluate(launch, trace, call)
        return self._results[id(call)]

    def _evaluate(self, launch: Launch, trace: Trace, call: KernelCall) -> _Result:
        invocation = replace(call.invocation, symbols=self.entries(call))
        invocation = map_quantities(invocation, lambda quantity: self._given.quantity(quantity.expression, call.guard))
        if (invocation.shared.value or 0) >= 1 << 32:  # the driver takes 32 bits of it
            invocation = replace(invocation, shared=unknown_size(64))
        guard = (self._given.quantity(condition) for condition in call.guard)
        invocation = replace(invocation, guard=tuple(condition for condition in guard if condition.value != 1))
        invocation = with_assumptions(invocation, self._assumptions, self._judge.kernel(invocation.symbols))
        if launch.null_launches and not invocation.symbols:
            return replace(invocation, is_refused=True), []
        inputs = (key for _, key in iter_inputs(invocation.guard))
        circumstances = Circumstances(
            settings_of(call, self._given, is_exposed=self._is_exposed(trace, call.function or "")),
            self.solver(call),
            call.is_cooperative,
            any(key.kind == "device" or _DEVICE_PROPERTY.search(str(key)) for key in inputs),
        )
        outcomes = list(self._judge.iter_outcomes(launch, invocation, circumstances))
        return replace(invocation, is_refused=all(each.verdict.verdict == "fails" for each in outcomes)), outcomes

    def _from_literals(self, launch: Launch) -> Launch:
        """Without compiled host code, a configuration of plain numbers can still be judged."""
        has_gimple = bool(self._traces.program.dump.bodies)
        invocation = with_assumptions(
            _literal_invocation(launch), self._assumptions, self._judge.kernel(launch.symbols)
        )
        outcomes = []
        if invocation.symbols or not launch.null_launches:
            outcomes = list(self._judge.iter_outcomes(launch, invocation, Circumstances(Settings(), self.solver(None))))
        is_refused = all(outcome.verdict.verdict == "fails" for outcome in outcomes)
        judged = self._combined(launch, [(replace(invocation, is_refused=is_refused), outcomes)])
        if judged.condition and launch.kind != "device":
            return replace(judged, condition=None, reason=_UNCALLED if has_gimple else _NO_GIMPLE)
        return judged

    def _combined(self, launch: Launch, evaluated: list[_Result]) -> Launch:
        evaluated = [(invocation, outcomes) for invocation, outcomes in evaluated if invocation.is_reached]
        if not evaluated:
            return replace(launch, reason=_NEVER_REACHED)
        outcomes = [outcome for _, each in evaluated for outcome in each]
        rulings = tuple(dict.fromkeys((*_iter_null_rulings(launch), *(outcome.verdict for outcome in outcomes))))
        needed = [each.needed for each in _most_general(evaluated) if each.verdict.verdict != "ok"]
        is_conditional = all(needed) and all(ruling.verdict != "fails" for ruling in rulings)
        distinct: dict[Invocation, Invocation] = {}
        for invocation, _ in evaluated:
            distinct.setdefault(replace(invocation, calls=(), guard=()), invocation)
        launch = replace(
            launch,
            geometry=_common([invocation.geometry for invocation in distinct]),
            invocations=tuple(distinct.values()),
            rulings=rulings,
            condition=condition_text(clause for each in needed for clause in each) if is_conditional else None,
        )
        return _with_verdict(launch)

    def _is_exposed(self, trace: Trace, kernel: str) -> bool:
        """Whether code outside this trace may have set the kernel's attributes."""
        program = self._traces.program
        if not kernel or (kernel in program.exports and not program.is_whole_program):
            return True
        return trace.root != "main" and not trace.entered.issuperset(self._attribute_setters[kernel])

    @cached_property
    def _attribute_setters(self) -> defaultdict[str, list[str]]:
        """For each kernel, the functions that may set its attributes or hand it to one that does."""
        program, found = self._traces.program, defaultdict(list)
        setters = program.users_of(lambda name: api_name(name) in ATTRIBUTE_SETTERS)
        for symbol in (*program.user_functions, *program.variables):
            for kernel in program.mentions(symbol) & self._kernels.keys():
                if symbol in setters or kernel not in program.dump.callees.get(symbol, ()):
                    found[kernel].append(symbol)
        return found


def _by_position(traces: Iterable[Trace]) -> defaultdict[Position | None, list[_Run]]:
    found: defaultdict[Position | None, list[_Run]] = defaultdict(list)
    for trace in traces:
        for event in trace.events:
            if isinstance(event, KernelCall):
                found[event.position].append((trace, event))
    return found


def _most_general(results: list[_Result]) -> list[Outcome]:
    """A condition on a function's own inputs holds for every caller, and one on a counter for every iteration."""

    def is_any_iteration(invocation: Invocation) -> bool:
        return any(
            key.kind == "loop" for _, key in iter_inputs((*invocation.grid, *invocation.block, invocation.shared))
        )

    results = [result for result in results if not result[0].calls] or results
    looped = {invocation.calls for invocation, _ in results if is_any_iteration(invocation)}
    return [
        o
        for invocation, each in results
        if invocation.calls not in looped or is_any_iteration(invocation)
        for o in each
    ]


def _literal_invocation(launch: Launch) -> Invocation:
    def sizes(text: str) -> tuple[Quantity, ...]:
        match = _LITERALS.fullmatch(text)
        if match is None or re.search(r"\b0\d|^\(.*,", text):  # octal, or the comma operator
            return tuple(unknown_size() for _ in "xyz")
        return tuple(Quantity(constant(int(digits or 1), 32)) for digits in match.groups())

    grid, block, shared = map(sizes, written_sizes(launch))
    return Invocation(launch.symbols, grid, block, shared[0])


def _iter_null_rulings(launch: Launch) -> Iterator[KernelVerdict]:
    for null in launch.null_launches:
        yield KernelVerdict("fails", error=replace(null, is_through_api=launch.kind == "api"), symbol=null.function)


def _common(geometries: list[Geometry]) -> Geometry:
    """The sizes that they all have."""

    def shared(sizes: Iterable[int | None]) -> int | None:
        first, *others = set(sizes)
        return None if others else first

    grids, blocks = zip(*((geometry.grid, geometry.block) for geometry in geometries), strict=True)
    grid, block = (tuple(map(shared, zip(*sizes, strict=True))) for sizes in (grids, blocks))
    return Geometry(grid, block, shared(geometry.shared_bytes for geometry in geometries))


def _with_verdict(launch: Launch) -> Launch:
    rulings = launch.rulings
    if launch.condition:
        return replace(launch, reason=f"The runtime accepts it if {launch.condition}.")
    if all(ruling.verdict == rulings[0].verdict for ruling in rulings):
        return replace(launch, verdict=rulings[0].verdict, reason=_shared_reason(rulings))
    return replace(launch, reason=_gravest_reason(rulings))


def _shared_reason(rulings: tuple[KernelVerdict, ...]) -> str:
    if rulings[0].verdict != "ok":
        return rulings[0].reason
    archs = ", ".join(dict.fromkeys(str(ruling.arch) for ruling in rulings))
    return f"Its grid, block, registers and shared memory are within the limits of {archs}."


def _gravest_reason(rulings: tuple[KernelVerdict, ...]) -> str:
    failure = next((ruling for ruling in rulings if ruling.verdict == "fails"), None)
    if failure is None:
        return next(ruling.reason for ruling in rulings if ruling.verdict == "unknown")
    is_one_kernel = len({ruling.symbol for ruling in rulings}) == 1
    what = "GPU" if is_one_kernel else "kernel or the GPU" if failure.arch else "instantiation"
    if len({ruling.geometry for ruling in rulings if ruling.geometry}) > 1:
        what = "call or the iteration"
    return f"It depends on the {what}."
