"""Runs commands in parallel, each as soon as its inputs exist."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from inspector.toolchain.compile.plan import Command
from inspector.toolchain.process import WORKERS, Result, Workspace


def run_commands(
    commands: Sequence[Command], run: Callable[[Command], Result], workspace: Workspace
) -> dict[Command, Result]:
    """Returns results in the order given. A command is skipped if a step that it depends on failed."""
    needs = {command: _prerequisites(command, commands[:index]) for index, command in enumerate(commands)}
    results: dict[Command, Result] = {}
    succeeded: set[Command] = set()
    running: dict[Future[Result], Command] = {}
    with ThreadPoolExecutor(WORKERS) as pool:
        try:
            while True:
                # Chosen only when a worker is free, so that the end of nvcc's own chain does not queue behind ours.
                ready = [command for command, needed in needs.items() if needed <= succeeded]
                for command in ready[: WORKERS - len(running)]:
                    del needs[command]
                    running[pool.submit(run, command)] = command
                if not running:
                    return {command: results[command] for command in commands if command in results}
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    command = running.pop(future)
                    results[command] = future.result()
                    if not results[command].status:
                        succeeded.add(command)
        except BaseException:
            workspace.stop()  # or leaving the pool would wait for the compilers
            raise


def _prerequisites(command: Command, earlier: Sequence[Command]) -> set[Command]:
    return {
        other
        for other in earlier
        # An unknown program may read or write any file, so it runs alone.
        if "other" in (command.stage, other.stage) or not set(other.outputs).isdisjoint(command.inputs)
    }
