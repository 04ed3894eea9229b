"""What changed on one line of the source, in a sentence or two."""

from collections.abc import Sequence

from inspector.model.changes import CodeChange, LineChange, LoopChange, LoopShape, Replacement, Tally, Transition
from inspector.model.record import Record
from inspector.model.source import Location
from inspector.render.words import count, join, quoted, sentence, times

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NAMED_AT_MOST = 4
_MOST_LINES = 6
_FEW_LINES = 3  # with no more than these, even bookkeeping is named


class Remark(Record):
    """With no place, it is about the whole function."""

    at: Location | None
    old_text: str | None  # of the line, where an edit changed or removed it
    text: str | None
    sentence: str


def remarks(code: CodeChange, step: Transition) -> list[Remark]:
    """The lines that tell most, in the order of the source. The others are only listed."""
    has_lines = any(line.at for line in code.lines)
    lines = [line for line in code.lines if line.at or _is_telling(line) or not has_lines]
    worded = [line for line in lines if clauses(line, step)]
    telling = [line for line in worded if _is_telling(line) or line.is_edited]
    ranked = sorted(telling, key=lambda line: _weight(line, step), reverse=True)
    shown = ranked[:_MOST_LINES] or (worded if len(lines) <= _FEW_LINES else [])
    found = [_remark(line, step, has_lines) for line in lines if line in shown]
    if where := _lines_in_words([line.at for line in lines if line.at and line not in shown]):
        if len(telling) > len(shown):
            text = f"There are more changes on {where}."
        else:
            text = f"Operands, order or integer arithmetic {'also ' * bool(shown)}differ on {where}."
        found.append(Remark(None, None, None, text))
    return found


def clauses(line: LineChange, step: Transition) -> list[str]:
    found = [_loop_clause(line.loop, line.at is not None)] if line.loop else []
    found += map(_replacement_clause, line.replaced[:_NAMED_AT_MOST])
    tallies = [tally for tally in line.tallies if not tally.is_plain] or (() if found else line.tallies)
    trades = [
        f"{verb} {_listed(listed, step)}"
        for verb, sign in (("lost", -1), ("gained", 1))
        if (listed := [tally for tally in tallies if tally.change * sign > 0])
    ]
    found += [f"{'the line' if line.loop and line.at else 'it'} {', and '.join(trades)}"] * bool(trades)
    if line.reworked and not _is_telling(line):
        names = quoted(line.reworked, _NAMED_AT_MOST)
        found.append(f"the operands, modifiers or order of {names} differ")
    return found


def _is_telling(line: LineChange) -> bool:
    return bool(line.loop or line.replaced) or not all(tally.is_plain for tally in line.tallies)


def _weight(line: LineChange, step: Transition) -> tuple[bool, bool, bool, int]:
    tallies = [tally for tally in line.tallies if not tally.is_plain]
    is_news = any(_novelty(tally, step) for tally in tallies)
    return line.is_edited, is_news, line.loop is not None, sum(abs(tally.change) for tally in tallies)


def _remark(line: LineChange, step: Transition, has_lines: bool) -> Remark:
    old = step.old.source.get(line.old_at) if line.old_at else None
    new = step.new.source.get(line.new_at) if line.new_at else None
    scope = "over the whole function, " * (has_lines and not line.at)
    return Remark(line.at, old if old != new else None, new, sentence(scope + "; ".join(clauses(line, step))))


def _lines_in_words(places: Sequence[Location]) -> str:
    files = list(dict.fromkeys(at.file for at in places))
    if len(files) > 2:
        return f"{count(len(places), 'line')} of {count(len(files), 'file')}"
    numbers = ([str(at.line) for at in places if at.file == file] for file in files)
    return " and ".join(
        f"line{'s' * (len(own) > 1)} {join(own, 8)} of {file}" for file, own in zip(files, numbers, strict=True)
    )


def _number(number: int) -> str:
    return _NUMBERS[number] if number < len(_NUMBERS) else f"{number:,}"


def _replacement_clause(replacement: Replacement) -> str:
    places = f" in {_number(replacement.count)} places" if replacement.count > 1 else ""
    if replacement.within:
        return f"the operand `{replacement.old}` of `{replacement.within}` became `{replacement.new}`{places}"
    return f"`{replacement.old}` became `{replacement.new}`{places}"


def _novelty(tally: Tally, step: Transition) -> str:
    since, old, new = tally.since, step.old.arch, step.new.arch
    is_new = tally.change > 0 and since and old and new and old.number < since.number <= new.number
    return f"new in {since}" if is_new else ""


def _listed(tallies: list[Tally], step: Transition) -> str:
    ranked = sorted(tallies, key=lambda tally: not _novelty(tally, step))
    named, others = ranked[:_NAMED_AT_MOST], ranked[_NAMED_AT_MOST:]
    items = [f"{_number(abs(t.change))} {f'{t.size}-byte ' * bool(t.size)}`{t.name}`" for t in named]
    news = [_novelty(tally, step) for tally in named]
    if not others and len(set(news)) == 1:
        return ", ".join(filter(None, [join(items, len(items)), news[0]]))
    items = [f"{item} ({new})" if new else item for item, new in zip(items, news, strict=True)]
    items += [f"{_number(sum(abs(tally.change) for tally in others))} more"] * bool(others)
    return join(items, len(items))


def _loop_clause(change: LoopChange, has_line: bool) -> str:
    old, new = change.old, change.new
    if not (new and new.copies):
        if not has_line:
            return "its loops are gone"
        if new and new.is_unrolled_away:
            return "the loop is now unrolled away"
        return "a loop within it is gone" if old and old.is_hidden else "the loop is gone"
    if not (old and old.copies):
        if old and old.is_unrolled_away:
            return "the loop is no longer unrolled away" + (
                f", but {times(new.unroll)}" if new.unroll and new.unroll > 1 else ""
            )
        return f"it gained {'an inner' if new.is_inner else 'a'} loop of {count(new.instructions, 'instruction')}"
    return _reshaped(old, new, has_line)


def _reshaped(old: LoopShape, new: LoopShape, has_line: bool) -> str:
    if old.unroll and new.unroll and old.unroll != new.unroll:
        subject = "the loop" if has_line else "its most unrolled loop"
        now = f"is now unrolled {times(new.unroll)}" if new.unroll > 1 else "is no longer unrolled"
        before = f", where it was {times(old.unroll)}" * (old.unroll > 1)
        return f"{subject} {now}{before} ({old.instructions:,} → {new.instructions:,} instructions a turn)"
    if not has_line:
        return f"it has {count(new.copies, 'loop')}, and had {old.copies:,}"
    if old.copies - old.remainders == new.copies - new.remainders:
        if not new.remainders:
            return "the loop no longer has a remainder loop"
        return f"the loop has {count(new.remainders, 'remainder loop')}, and had {old.remainders:,}"
    return f"the code has {count(new.copies, 'copy', 'copies')} of this loop, and had {old.copies:,}"
