"""The view of `diff --sizes`."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from inspector.analysis.binary.sizes import amount
from inspector.model.sizes import SizeChange, SizeComparison
from inspector.render.blocks import Block, Cell, Group, Table, Text
from inspector.render.views.binary.images import KINDS
from inspector.render.views.binary.sizes import MUCH_DATA, built_for, share, without_column
from inspector.render.words import shorten

_LISTED, _NOTABLE_PERCENT = 10, 40
_Change = TypeVar("_Change", bound=SizeChange)


def size_changes_view(comparison: SizeComparison) -> list[Block]:
    if not comparison.differs:
        return [Text(f"{comparison.old} and {comparison.new} have the same sizes: {comparison.size.new:,} bytes.")]
    is_zipped = comparison.size.growth != comparison.unpacked.growth
    files = _table("File", comparison.files, _code, ("Compressed", lambda file: _signed(file.stored_growth)))
    families = _table(
        "Family",
        comparison.families,
        _code,
        ("On shared architectures", lambda family: _signed(family.shared_growth)),
        ("Kernels", lambda f: f"{f.old_kernels:,} → {f.new_kernels:,}" if f.old_kernels != f.new_kernels else ""),
    )
    images = [image for image in comparison.images if image.growth]
    tables = {
        "By file": files if is_zipped else without_column(files, "Compressed"),
        "By content": _table("Content", comparison.contents, lambda change: change.name),
        "By architecture, as stored": _table("Images", images, lambda i: f"{i.name} {KINDS[i.kind]}", most=len(images)),
        "Machine code by template family": (
            without_column(families, "On shared architectures") if comparison.shares_all_archs else families
        ),
        "Machine code by kernel": _table("Kernel", comparison.kernels, _code),
    }
    return [
        Text(_headline(comparison)),
        *map(Text, _iter_causes(comparison)),
        *(Group(title, (table,)) for title, table in tables.items() if table.rows),
        *(Text(remark, "muted") for remark in _iter_remarks(comparison)),
    ]


def _headline(comparison: SizeComparison) -> str:
    size, unpacked = comparison.size, comparison.unpacked
    if not size.growth:
        return f"{comparison.new} has the same size as {comparison.old}, but its parts differ."
    sentence = f"{comparison.new} is {_by(size)} than {comparison.old}: {amount(size.old)} → {amount(size.new)}."
    return sentence + (
        f" The tables count unzipped bytes, by which it is {_by(unpacked)}."
        if unpacked.growth not in (0, size.growth)
        else ""
    )


def _by(change: SizeChange) -> str:
    return f"{amount(abs(change.growth))} {'larger' if change.growth > 0 else 'smaller'}"


def _iter_causes(comparison: SizeComparison) -> Iterator[str]:
    total = comparison.unpacked.growth
    for words, changes in (
        ("Added", [image for image in comparison.images if not image.old]),
        ("Dropped", [image for image in comparison.images if not image.new]),
    ):
        if changes:
            listed = built_for([(change.kind, change.name) for change in changes])
            yield f"{words}: {listed}. That is {_part(sum(change.growth for change in changes), total)}."
    if kept := sum(image.growth for image in comparison.images if image.old and image.new):
        most = max(comparison.families, key=lambda family: family.shared_growth * kept, default=None)
        family = f" The family that {'grew' if kept > 0 else 'shrank'} most is {_code(most)}." if most else ""
        told = family if most and most.shared_growth * kept > 0 else ""
        yield f"For the architectures in both builds, images changed by {_part(kept, total)}.{told}"
    if rest := total - sum(image.growth for image in comparison.images):
        yield f"Everything else changed by {_part(rest, total)}."
    if abs(comparison.compressed.growth) >= _NOTABLE_PERCENT and any(i.old and i.new for i in comparison.images):
        before, after = comparison.compressed.old, comparison.compressed.new
        zipped = " Compressed images shrink no further in a zip file." if comparison.files else ""
        yield f"Compression changed too: nvcc had compressed {before}% of the device code, and now {after}%.{zipped}"


def _part(growth: int, total: int) -> str:
    is_part = growth * total > 0 and abs(growth) <= abs(total)
    return _signed(growth) + (f", {share(abs(growth), abs(total))} of the difference" if is_part else "")


def _iter_remarks(comparison: SizeComparison) -> Iterator[str]:
    if comparison.kernels:
        yield (
            "Machine code is counted decompressed, over all architectures. "
            "Images are often stored compressed, so it can change by more than the file does."
        )
    growth = {change.name: abs(change.growth) for change in comparison.contents}
    if growth.get("host data", 0) >= MUCH_DATA and "device code among the data" not in growth:
        yield "Some libraries keep more device code among their host data. `--everywhere` counts it separately."


def _table(
    noun: str,
    changes: Sequence[_Change],
    name_of: Callable[[_Change], str],
    *columns: tuple[str, Callable[[_Change], Cell]],
    most: int = _LISTED,
) -> Table:
    """A long tail folds into one row, so that the changes still add up."""
    rows = [
        (_signed(c.growth), c.old or "none", c.new or "none", *(cell(c) for _, cell in columns), name_of(c))
        for c in changes[:most]
    ]
    if rest := changes[most:]:
        old, new = sum(change.old for change in rest), sum(change.new for change in rest)
        rows.append((_signed(new - old), old, new, *("" for _ in columns), f"{len(rest):,} more"))
    return Table(("Change", "Old", "New", *(header for header, _ in columns), noun), tuple(rows))


def _code(change: SizeChange) -> str:
    return f"`{shorten(change.name, 160)}`"


def _signed(growth: int) -> str:
    return f"{'+' if growth > 0 else '-'}{amount(abs(growth))}" if growth else "0"
