"""Runs nvcc's steps on one source file, in a workspace."""

import re
import shlex
import shutil
import signal
from pathlib import Path

from msgspec.structs import replace

from inspector.errors import ToolkitError
from inspector.model.capture import Note, Request, Step
from inspector.toolchain.compile.aliases import alias_of, plain_markers, readable
from inspector.toolchain.compile.extras import LINES, extra_commands, with_gimple, with_line_info
from inspector.toolchain.compile.flags import Flags, as_operand
from inspector.toolchain.compile.line_info import LINE_INFO, without_line_info
from inspector.toolchain.compile.plan import Command, ask_nvcc
from inspector.toolchain.compile.schedule import run_commands
from inspector.toolchain.process import Result, Workspace
from inspector.toolchain.toolkit import Toolkit

_ROOM_NEEDED = 4 * 2**20  # the smallest source is preprocessed to about half of this
_OUT_OF_MEMORY = re.compile(r"(?m)^(?:cc1plus|LLVM ERROR|Catastrophic error): out of memory|^virtual memory exhausted")


class Build:
    """The constructor runs the build. Read its output files with `text` and `data`."""

    def __init__(self, request: Request, flags: Flags, toolkit: Toolkit, workspace: Workspace) -> None:
        self.source = request.path.absolute()
        self.name = readable(alias_of(self.source.name))
        self.flags = flags
        self.version = toolkit.version(workspace)
        self.workspace = workspace
        self.unit = re.sub(r"(?a)^\W|[^\w.-]", "_", request.path.stem[:100]) + ".cu"
        (workspace.path / self.unit).write_bytes(self.source.read_bytes())  # compilers quote it in messages
        self.plan = ask_nvcc(toolkit, workspace, self.unit, flags)
        # nvcc on PATH may be a script that starts the real one elsewhere.
        here = Path(self.plan.environment.get("_HERE_", toolkit.nvcc.parent))
        self.toolkit = replace(toolkit, nvcc=here / "nvcc")
        self.root = here.parent
        self.skipped = frozenset() if self.plan.at_stage("other") else request.skipped  # it may read any file
        commands = self._commands(list(map(self._with_fixed_module_id, self.plan.commands)))
        results = run_commands([each for each in commands if each.stage not in self.skipped], self._run, workspace)
        self.failed = any(result.status for command, result in results.items() if not command.purpose)
        self.results = _up_to_first_failure(results)
        self.made = {file for command, result in self.results.items() if not result.status for file in command.outputs}

    def data(self, name: str | None) -> bytes | None:
        path = self.workspace.path / (name or "")
        return path.read_bytes() if name in self.made and path.is_file() else None

    def text(self, name: str | None) -> str | None:
        data = self.data(name)
        return None if data is None else data.decode(errors="replace")

    def scrub(self, text: str) -> str:
        """Removes this machine's paths from `text`."""
        text = readable(text).encode(errors="surrogateescape").decode(errors="replace")  # a name need not be UTF-8
        text = text.replace(f"{self.workspace.path}/", "").replace(f"{self.root}/bin/../", "$CUDA/")
        if len(self.root.parts) > 2:  # /usr is no secret, and holds much besides the toolkit
            text = text.replace(f"{self.root}/", "$CUDA/")
        home = f"{Path.home()}/"
        return re.sub(rf"(?<![\w./]){re.escape(home)}", "~/", text) if len(home) > 2 and home in text else text

    def steps(self) -> tuple[Step, ...]:
        steps = [
            Step(
                program=Path(command.argv[0]).name,
                stage=command.stage,
                arch=command.arch,
                command=self.scrub(shlex.join(self._argv(command))),
                inputs=tuple(self.name if file == self.unit else file for file in command.inputs),
                outputs=command.outputs,
                status=result.status,
                messages=self._messages(command, result),
                purpose=command.purpose,
            )
            for command, result in self.results.items()
        ]
        argv = ["nvcc", "--dryrun", "--keep", "-c", self.source.name, *self.flags.shown]
        asked = Step("nvcc", "other", None, self.scrub(shlex.join(argv)), (), (), 0, self.scrub(self.plan.warnings))
        return (asked, *steps)

    def notes(self) -> list[Note]:
        return [
            Note(
                f"{Path(command.argv[0]).name} could not produce {command.purpose}:",
                self.scrub(result.errors.strip()),
            )
            for command, result in self.results.items()
            if command.purpose and result.status and not self.failed
        ]

    def _commands(self, own: list[Command]) -> list[Command]:
        """Returns all the commands to run: nvcc's, and those that cuinspect adds."""
        changed = (with_line_info(with_gimple(command, self.plan), self.version) for command in own)
        return [*changed, *extra_commands(self.plan, self.toolkit, self.version)]

    def _messages(self, command: Command, result: Result) -> str:
        if command.purpose:  # it repeats the warnings of the step that it copies
            return ""
        return self.scrub(re.sub(r"ptxas info\s*: Compile time.*\n", "", result.output + result.errors))

    def _with_fixed_module_id(self, command: Command) -> Command:
        """Makes the build reproducible. nvcc's module id contains a path hash and sometimes a process id."""
        if command.stage != "split" or not (file := command.option("--module_id_file_name")):
            return command
        name = re.sub(r"\W", "_", self.unit)
        (self.workspace.path / file).write_text(f"_00000000_{len(name)}_{name}_00000000")
        return replace(command, argv=tuple(word for word in command.argv if word != "--gen_module_id_file"))

    def _argv(self, command: Command) -> list[str]:
        """Fills in placeholders. Only whole words are replaced, in one pass, so the user's text is never rescanned."""
        swaps = self.flags.placeholders
        if command.stage == "preprocess":
            outputs = {file: str(self.workspace.path / file) for file in command.outputs}
            swaps = swaps | outputs | {self.unit: as_operand(self.source.name)}
        return [swaps.get(word, word) for word in command.argv]

    def _compile_once(self, command: Command) -> Result | None:
        """Produces both PTX files from one cicc run. Returns None if the plain command must run instead."""
        if command.purpose or command.stage != "compile" or LINES + command.outputs[0] not in command.outputs:
            return None
        result = self.workspace.run([*self._argv(command), LINE_INFO], env=self.plan.environment)
        if result.status:
            return None
        plain = self.workspace.path / command.outputs[0]
        with_lines = plain.rename(plain.with_name(LINES + plain.name))
        plain.write_bytes(without_line_info(with_lines.read_bytes()))
        return result

    def _run(self, command: Command) -> Result:
        cwd = self.source.parent if command.stage == "preprocess" else None
        result = self._compile_once(command) or self.workspace.run(
            self._argv(command), cwd=cwd, env=self.plan.environment
        )
        # A full disk or a killed compiler is not the source's fault, so it must not look like a failed compile.
        program = Path(command.argv[0]).name
        if result.status and shutil.disk_usage(self.workspace.path).free < _ROOM_NEEDED:
            raise ToolkitError(
                f"No space left in {self.workspace.path.parent} for {program}. Free some, or set TMPDIR."
            )
        if result.status < 0 or (result.status and _OUT_OF_MEMORY.search(result.errors)):
            cause = signal.strsignal(-result.status) if result.status < 0 else "Out of memory"
            raise ToolkitError(f"{program} did not finish compiling {self.source.name}: {cause}.")
        if command.stage == "preprocess" and not result.status:
            plain_markers(self.workspace.path / command.outputs[0])
        return result


def _up_to_first_failure(results: dict[Command, Result]) -> dict[Command, Result]:
    """Drops the steps after the first failure, where nvcc would have stopped, except preprocessing."""
    kept: dict[Command, Result] = {}
    stopped = False
    for command, result in results.items():
        if command.purpose:
            originals = [other for other in kept if (other.stage, other.arch) == (command.stage, command.arch)]
            made = {file for other in kept for file in other.outputs}
            if made.issuperset(command.inputs) and (originals or command.stage in ("disassemble", "list")):
                kept[command] = result
        elif not stopped or (command.stage == "preprocess" and not result.status):
            kept[command] = result
            stopped = stopped or bool(result.status)
    return kept
