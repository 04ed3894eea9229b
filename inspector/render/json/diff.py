"""A Comparison as JSON. Its keys are a promise to scripts, so each is written out here."""

import math
from collections.abc import Sequence

from inspector.model.changes import (
    AccessChange,
    Build,
    CodeChange,
    Comparison,
    KernelChange,
    KernelStats,
    Line,
    Transition,
)
from inspector.model.findings import Finding
from inspector.model.trial import Trial
from inspector.render.json.inspection import Json, dump, place_json, shown_findings_json
from inspector.render.views.diff.consequences import access_clause, nvvm_notes
from inspector.render.views.diff.trial import obstacle_text, output_sentence
from inspector.render.views.diff.verdicts import line_summaries, summary
from inspector.render.views.findings import show_findings


def comparison_json(comparison: Comparison) -> str:
    steps = comparison.steps
    return dump(
        {
            "changed": comparison.changed,
            "steps": list(map(_step, steps)),
            "kernels": [_kernel(kernel, step, index) for index, step in enumerate(steps) for kernel in step.kernels],
            "notes": [*nvvm_notes(comparison), *map(str, comparison.notes)],
        }
    )


def _step(step: Transition) -> Json:
    sides = {"old": _build(step.old), "new": _build(step.new)}
    return {
        **sides,
        "level": step.level,
        "raw": step.raw,
        "file": step.file,
        "error": step.error,
        "new_findings": _findings(step.new_findings),
        "output": step.output and {"outcome": step.output.outcome, "summary": output_sentence(step.output)},
    }


def _findings(findings: Sequence[Finding] | None) -> list[Json] | None:
    return None if findings is None else shown_findings_json(show_findings(findings))


def _build(build: Build) -> Json:
    return {"label": build.label, "name": build.name, "arch": build.arch and str(build.arch), "nvvm": build.nvvm}


def _kernel(kernel: KernelChange, step: Transition, index: int) -> Json:
    return {
        "name": kernel.name,
        "title": kernel.title,
        "kind": kernel.kind,
        "step": index,
        "verdict": kernel.verdict,
        "trial": kernel.trial and _trial(kernel.trial),
        "gained": kernel.gained,
        "lost": kernel.lost,
        "summary": summary(kernel, step),
        "consequences": kernel.consequences,
        "accesses": list(map(_access, kernel.costs.accesses)),
        "lines": [
            {
                "file": remark.at.file,
                "line": remark.at.line,
                "text": remark.text or remark.old_text,
                "summary": remark.sentence,
            }
            for remark in line_summaries(kernel, step)
            if remark.at
        ],
        "renamed_from": kernel.old_title,
        "old": None if kernel.verdict == "added" else _side(kernel.old_symbol, kernel.old),
        "new": _side(kernel.new_symbol, kernel.new),
        "changes": _changes(kernel.code),
        "spelling_lines": kernel.code.count("spelling") if kernel.code else None,
        "sass_changes": _changes(kernel.machine),
    }


def _access(change: AccessChange) -> Json:
    old, new = (cost and {"cost": cost.actual, "ideal": cost.ideal} for cost in (change.old, change.new))
    return {**place_json(change.at), "space": change.space, "old": old, "new": new, "summary": access_clause(change)}


def _trial(trial: Trial) -> Json:
    at, mismatch = (trial.difference.at, trial.difference.mismatch) if trial.difference else (None, None)
    return {
        "outcome": trial.outcome,
        "coverage": trial.coverage,
        "launches": trial.launches,
        "file": at and at.file,
        "line": at and at.line,
        "reason": trial.obstacle and obstacle_text(trial.obstacle),
        "old_value": _value(mismatch.old_value) if mismatch else None,
        "new_value": _value(mismatch.new_value) if mismatch else None,
        "rounding_only": trial.difference and trial.difference.is_rounding_only,
    }


def _value(value: float | str | None) -> float | str | None:
    """JSON has no NaN or infinity."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def _side(symbol: str | None, stats: KernelStats | None) -> Json | None:
    if stats is None:
        return None
    return {
        "symbol": symbol,
        "registers": stats.registers,
        "shared_bytes": stats.shared_bytes,
        "stack_bytes": stats.stack_bytes,
        "spill_bytes": stats.spill_bytes,
        "ptx_instructions": stats.ptx_instructions,
        "sass_instructions": stats.sass_instructions,
        "code_bytes": stats.code_bytes,
        "block": None if stats.is_block_assumed else stats.block,
        "blocks_per_sm": stats.known_blocks_per_sm,
        "assumed": () if stats.is_block_assumed else stats.assumed,
        "findings": _findings(stats.findings),
    }


def _changes(code: CodeChange | None) -> list[Json] | None:
    if code is None:
        return None
    return [{"old": _line(row.old), "new": _line(row.new)} for row in code.rows if row.kind == "changed"]


def _line(line: Line | None) -> Json | None:
    if line is None:
        return None
    return {
        "text": line.text,
        "marks": line.marks,
        "file": line.at.file if line.at else None,
        "line": line.at.line if line.at else None,
    }
