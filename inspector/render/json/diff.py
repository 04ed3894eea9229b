"""A Comparison as JSON. Its keys are a promise to scripts, so each is written out here."""

from inspector.model.changes import Build, CodeChange, Comparison, KernelChange, KernelStats, Line, Transition, Trial
from inspector.render.json.inspection import Json, dump
from inspector.render.views.diff.consequences import nvvm_notes
from inspector.render.views.diff.verdicts import line_summaries, summary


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
    return {**sides, "level": step.level, "raw": step.raw, "file": step.file, "error": step.error}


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
        "old": _side(kernel.old_symbol, kernel.old),
        "new": _side(kernel.new_symbol, kernel.new),
        "changes": _changes(kernel.code),
        "spelling_lines": kernel.code.count("spelling") if kernel.code else None,
        "sass_changes": _changes(kernel.machine),
    }


def _trial(trial: Trial) -> Json:
    return {
        "outcome": trial.outcome,
        "coverage": trial.coverage,
        "launches": trial.launches,
        "file": trial.at and trial.at.file,
        "line": trial.at and trial.at.line,
        "reason": trial.reason,
    }


def _side(symbol: str | None, figures: KernelStats | None) -> Json | None:
    if figures is None:
        return None
    return {
        "symbol": symbol,
        "registers": figures.registers,
        "shared_bytes": figures.shared_bytes,
        "stack_bytes": figures.stack_bytes,
        "spill_bytes": figures.spill_bytes,
        "ptx_instructions": figures.ptx_instructions,
        "sass_instructions": figures.sass_instructions,
        "code_bytes": figures.code_bytes,
        "block": None if figures.is_block_assumed else figures.block,
        "blocks_per_sm": figures.known_blocks_per_sm,
        "assumed": () if figures.is_block_assumed else figures.assumed,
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
