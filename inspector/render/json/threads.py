"""The `threads` key of the JSON output."""

import msgspec

from inspector.analysis.session import Session
from inspector.analysis.threads.launches import LaunchThreads, launch_threads
from inspector.model.architecture import WARP_SIZE
from inspector.model.program import Inspection
from inspector.model.source import Location
from inspector.render.coverage import gap_text
from inspector.render.views.checks import why_incomplete


def threads_json(inspection: Inspection) -> list[dict[str, object]]:
    return [
        {"name": threads.kernel.name, "symbol": threads.kernel.symbol, "arch": str(target.arch), **_launch(threads)}
        for target in inspection.targets
        for threads in launch_threads(Session.of(inspection), target)
    ]


def _launch(threads: LaunchThreads) -> dict[str, object]:
    launch, printed = threads.launch, threads.printed
    gap = threads.coverage.first_gap("budget", "fault", "unsupported", "loop")
    return {
        **_place(launch.at),
        "grid": launch.grid,
        "block": launch.block,
        "threads": threads.total,
        "guards": [{**_place(at), "passing": left} for at, left in threads.passing],
        "splits": [
            {
                **_place(split.at),
                "block": split.thread.block,
                "warp": split.thread.number // WARP_SIZE,
                "lanes": split.ways,
                "warps": split.warps if split.ways else None,
                "machine_code": split.machine_code,
            }
            for split in threads.splits
        ],
        "loops": [
            {
                **_place(loop.at),
                "variable": loop.variable,
                "iterations": [{**each._asdict(), "active": len(each.active)} for each in loop.iterations],
            }
            for loop in threads.loops
        ],
        "warps": threads.warps,
        "followed_warps": threads.simulated_warps,
        "not_followed": gap and gap_text(gap, None),
        "printed": printed
        and [{"block": t.block, "thread": t.thread_index(launch), "text": text} for t, text in printed],
        "assumed": launch.assumed,
    }


def checks_json(inspection: Inspection) -> list[dict[str, object]]:
    return [
        {
            "symbol": check.symbol,
            **_place(check.at),
            "simulated_blocks": check.coverage.blocks if check.coverage else 0,
            "blocks": check.coverage and check.coverage.total_blocks,
            "not_checked": why_incomplete(check, None),
            "untouched": check.untouched and msgspec.to_builtins(check.untouched),
        }
        for check in inspection.checks
    ]


def _place(at: Location | None) -> dict[str, object]:
    return {"file": at and at.file, "line": at and at.line}
