"""Describes in a sentence what changed in the code of each source line."""

from collections.abc import Sequence

from inspector.model.changes import CodeChange, CountChange, LineChange, LoopChange, LoopShape, Replacement, Transition
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.render.words import count, join, quoted, sentence, times

_MAX_NAMED = 4
_MAX_LINES = 6
_FEW_LINES = 3  # with no more than these, even bookkeeping is named


class LineSummary(Record):
    """The description of one source line, or of the whole function if `at` is None."""

    at: Location | None
    old_text: str | None  # of the line, where an edit changed or removed it
    text: str | None
    sentence: str


def summarise_lines(code: CodeChange, step: Transition) -> list[LineSummary]:
    """Describes the most significant lines, in source order, and lists the numbers of the rest."""
    has_lines = any(line.at for line in code.lines)
    lines = [line for line in code.lines if line.at or _is_significant(line) or not has_lines]
    described = [line for line in lines if clauses(line, step)]
    significant = [line for line in described if _is_significant(line) or line.is_edited]
    ranked = sorted(significant, key=lambda line: _weight(line, step), reverse=True)
    shown = ranked[:_MAX_LINES] or (described if len(lines) <= _FEW_LINES else [])
    found = [_summary(line, step, has_lines) for line in lines if line in shown]
    if where := _lines_in_words([line.at for line in lines if line.at and line not in shown]):
        if len(significant) > len(shown):
            text = f"There are more changes on {where}."
        else:
            text = f"Only operands, order or integer arithmetic differ on {where}."
        found.append(LineSummary(None, None, None, text))
    return found


def clauses(line: LineChange, step: Transition) -> list[str]:
    found = [_loop_clause(line.loop, line.at is not None)] if line.loop else []
    found += map(_replacement_clause, line.replaced[:_MAX_NAMED])
    count_changes = [each for each in line.count_changes if not each.is_bookkeeping] or (
        () if found else line.count_changes
    )
    trades = [
        f"{verb} {_list_counts(listed, step)}"
        for verb, sign in (("drops", -1), ("adds", 1))
        if (listed := [each for each in count_changes if each.change * sign > 0])
    ]
    if trades:
        found.append(f"the new code {', and '.join(trades)}")
    if line.rearranged and not _is_significant(line):
        names = quoted(line.rearranged, _MAX_NAMED)
        found.append(f"the operands, modifiers or order of {names} differ")
    return found


def _is_significant(line: LineChange) -> bool:
    return bool(line.loop or line.replaced) or not all(each.is_bookkeeping for each in line.count_changes)


def _weight(line: LineChange, step: Transition) -> tuple[bool, bool, bool, int]:
    count_changes = [each for each in line.count_changes if not each.is_bookkeeping]
    has_new_opcode = any(_new_in(each, step) for each in count_changes)
    return line.is_edited, has_new_opcode, line.loop is not None, sum(abs(each.change) for each in count_changes)


def _summary(line: LineChange, step: Transition, has_lines: bool) -> LineSummary:
    old = step.old.source.get(line.old_at) if line.old_at else None
    new = step.new.source.get(line.new_at) if line.new_at else None
    text = "; ".join(clauses(line, step))
    if has_lines and not line.at:
        text = f"in the function as a whole, {text}"
    return LineSummary(line.at, old if old != new else None, new, sentence(text))


def _lines_in_words(places: Sequence[Location]) -> str:
    files = list(dict.fromkeys(at.file for at in places))
    if len(files) > 2:
        return f"{count(len(places), 'line')} of {count(len(files), 'file')}"
    numbers = ([str(at.line) for at in places if at.file == file] for file in files)
    return " and ".join(
        f"{'lines' if len(own) > 1 else 'line'} {join(own, 8)} of {file}"
        for file, own in zip(files, numbers, strict=True)
    )


def _replacement_clause(replacement: Replacement) -> str:
    places = f" in {replacement.count:,} places" if replacement.count > 1 else ""
    if replacement.within:
        return f"the operand `{replacement.old}` of `{replacement.within}` became `{replacement.new}`{places}"
    return f"`{replacement.old}` became `{replacement.new}`{places}"


def _new_in(each: CountChange, step: Transition) -> str:
    since, old, new = each.since, step.old.arch, step.new.arch
    is_new = each.change > 0 and since and old and new and old.number < since.number <= new.number
    return f"new in {since}" if is_new else ""


def _list_counts(count_changes: list[CountChange], step: Transition) -> str:
    ranked = sorted(count_changes, key=lambda each: not _new_in(each, step))
    named, others = ranked[:_MAX_NAMED], ranked[_MAX_NAMED:]
    items = [f"{abs(each.change):,} × {_operation(each)}" for each in named]
    news = [_new_in(each, step) for each in named]
    if not others and len(set(news)) == 1:
        return ", ".join(filter(None, [join(items, len(items)), news[0]]))
    items = [f"{item} ({new})" if new else item for item, new in zip(items, news, strict=True)]
    if others:
        items.append(count(sum(abs(each.change) for each in others), "other instruction"))
    return join(items, len(items))


def _operation(change: CountChange) -> str:
    return f"{change.size}-byte `{change.name}`" if change.size else f"`{change.name}`"


def _loop_clause(change: LoopChange, has_line: bool) -> str:
    old, new = change.old, change.new
    if not (new and new.copies):
        if not has_line:
            return "its loops are gone"
        if new and new.is_fully_unrolled:
            return "the loop is now fully unrolled"
        return "a loop within it is gone" if old and old.is_hidden else "the loop is gone"
    if not (old and old.copies):
        if old and old.is_fully_unrolled:
            if new.unroll and new.unroll > 1:
                return f"the loop is now unrolled {times(new.unroll)} instead of fully"
            return "the loop is no longer fully unrolled"
        return f"there is a new {'inner loop' if new.is_inner else 'loop'} of {count(new.instructions, 'instruction')}"
    return _reshaped(old, new, has_line)


def _reshaped(old: LoopShape, new: LoopShape, has_line: bool) -> str:
    if old.unroll and new.unroll and old.unroll != new.unroll:
        subject = "the loop" if has_line else "its most unrolled loop"
        now = f"is now unrolled {times(new.unroll)}" if new.unroll > 1 else "is no longer unrolled"
        before = f" (previously {times(old.unroll)})" if old.unroll > 1 else ""
        return f"{subject} {now}{before}, with {old.instructions:,} → {new.instructions:,} instructions per iteration"
    if not has_line:
        return f"it has {count(new.copies, 'loop')} instead of {old.copies:,}"
    if old.copies - old.remainders == new.copies - new.remainders:
        if not new.remainders:
            return "the loop no longer has a remainder loop"
        return f"the loop has {count(new.remainders, 'remainder loop')} instead of {old.remainders:,}"
    return f"the code has {count(new.copies, 'copy', 'copies')} of this loop instead of {old.copies:,}"
