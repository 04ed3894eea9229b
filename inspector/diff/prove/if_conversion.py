"""If-conversion: turns short forward branches into guards.

One compiler branches around a store where another guards it, or selects a value. After conversion the two are alike.
"""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from inspector.ir.function import Function
from inspector.ir.operations import Compound, Operand, Operation, Register
from inspector.lift.ptx.opcodes import is_weak_access, parse_opcode
from inspector.model.code import Instruction

_LONGEST_ARM = 400  # instructions
_COPY, _JUMP = parse_opcode("mov.pred"), parse_opcode("bra")


class _Node(Struct, eq=False):
    body: list[Operation]
    branch: Operation | None  # a conditional one
    successors: list["_Node"]


def if_converted(function: Function) -> Function:
    """The operations are renumbered, so their positions no longer match the routine's statements."""
    code = replace(function.code, operations=_Converter(function).convert())
    return Function(function.routine, code, function.lift)


class _Converter:
    def __init__(self, function: Function) -> None:
        flow = function.flow
        nodes = {block: _Node([o for o in block.operations if o.role != "branch"], None, []) for block in flow.blocks}
        for block, node in nodes.items():
            node.successors = [nodes[successor] for successor in block.successors]
            last = block.operations[-1] if block.operations else None
            node.branch = last if last and last.role == "branch" and not last.is_jump else None
        self._nodes, self._exit = list(nodes.values()), nodes.get(flow.exit)
        for node in reversed(self._nodes):
            node.successors = [self._past_jumps(successor) for successor in node.successors]
        self._entries = Counter(successor for node in self._reached() for successor in node.successors)
        self._joined = {register for phis in function.ssa.phis.values() for register in phis}

    def convert(self) -> list[Operation]:
        for node in reversed(self._reached()):
            while self._absorb_next(node) or self._absorb_arms(node):
                pass
        nodes = [node for node in self._reached() if node is not self._exit]
        positions, position = {}, 0
        for node in nodes:
            positions[node] = position
            position += len(node.body) + 2
        operations: list[Operation] = []
        for node in nodes:
            targets = [positions.get(successor, position) for successor in node.successors]
            operations += _iter_code(node, targets, positions[node])
        return operations

    def _past_jumps(self, node: _Node) -> _Node:
        is_idle = not (node.body or node.branch) and len(node.successors) == 1
        return node.successors[0] if is_idle else node

    def _reached(self) -> list[_Node]:
        """The reachable nodes, in reverse postorder."""
        seen, pending = {self._nodes[0]}, [self._nodes[0]]
        while pending:
            found = set(pending.pop().successors) - seen
            seen |= found
            pending += found
        return [node for node in self._nodes if node in seen]

    def _absorb_next(self, node: _Node) -> bool:
        following = node.successors[0] if len(node.successors) == 1 and not node.branch else None
        if following is None or following is node or following is self._exit or self._entries[following] > 1:
            return False
        node.body, node.branch, node.successors = node.body + following.body, following.branch, following.successors
        return True

    def _absorb_arms(self, node: _Node) -> bool:
        if not (node.branch and _has_plain_branch(node)):
            return False
        taken, passed = node.successors
        if taken is passed:
            node.branch, node.successors = None, [taken]
            self._entries[taken] -= 1
            return True
        held = Register("condition", 1)
        copy = replace(node.branch, opcode=_COPY, role="pure", guard=None, targets=(), results=(held,))
        copy.sources = (node.branch.guard,) if node.branch.guard else ()
        arms: list[tuple[_Node, Operand, _Node]] = [(passed, _negated(held), taken), (taken, held, passed)]
        if (
            all(self._is_arm(arm, node) and not arm.branch for arm in node.successors)
            and taken.successors == passed.successors
        ):
            node.body.append(copy)
            for arm, guard, _ in arms:
                node.body += self._iter_guarded(arm, guard, may_speculate=False)
            node.successors = taken.successors * 2
            return True
        for arm, guard, other in arms:
            if self._is_arm(arm, node) and other in arm.successors and arm not in arm.successors:
                node.body += [copy, *self._iter_guarded(arm, guard, may_speculate=True)]
                if arm.branch and arm.branch.guard:  # as in `a && b`
                    leaves = arm.successors[0] is other
                    goes_on = _negated(arm.branch.guard) if leaves else arm.branch.guard
                    node.branch = replace(node.branch, guard=Compound("&", (guard, goes_on)))
                node.successors = [arm.successors[-1] if arm.successors[0] is other else arm.successors[0], other]
                self._entries[other] -= bool(arm.branch)
                return True
        return False

    def _is_arm(self, arm: _Node, head: _Node) -> bool:
        has_exit = _has_plain_branch(arm) and len(set(arm.successors)) == 2 if arm.branch else len(arm.successors) == 1
        is_alone = arm is not head and self._entries[arm] == 1
        return has_exit and is_alone and len(arm.body) <= _LONGEST_ARM and all(map(_may_be_guarded, arm.body))

    def _iter_guarded(self, arm: _Node, guard: Operand, may_speculate: bool) -> Iterator[Operation]:
        """With `may_speculate`, leading arithmetic stays unguarded if no other path defines its registers."""
        for operation in arm.body:
            may_speculate = may_speculate and operation.role == "pure" and not operation.guard
            may_speculate = may_speculate and self._joined.isdisjoint(operation.results)
            own = Compound("&", (guard, operation.guard)) if operation.guard else guard
            yield operation if may_speculate else replace(operation, guard=own)


def _has_plain_branch(node: _Node) -> bool:
    branch = node.branch
    return bool(branch and branch.guard and not (branch.opcode.modifiers or branch.pragmas or branch.sources))


def _may_be_guarded(operation: Operation) -> bool:
    """False for anything that depends on which threads run together, or that a clock may be timing."""
    is_private = (
        operation.role == "pure" or is_weak_access(operation.opcode) or operation.opcode.base in ("atom", "red")
    )
    return is_private and not (operation.implicit or operation.clobbers)


def _negated(predicate: Operand) -> Operand:
    return Compound("!", (predicate,))


def _iter_code(node: _Node, targets: list[int], start: int) -> Iterator[Operation]:
    for position, operation in enumerate(node.body, start):
        yield replace(operation, position=position)
    end = start + len(node.body)
    if node.branch:
        yield replace(node.branch, position=end, targets=tuple(targets[: len(node.branch.targets)]))
    if targets and (not node.branch or node.branch.falls_through):
        yield Operation(
            end + 1, Instruction("bra"), _JUMP, "branch", None, (), targets=(targets[-1],), falls_through=False
        )
