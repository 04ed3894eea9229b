"""The commands that `nvcc --keep -c` would run, from its own `--dryrun`.

#$ CICC_PATH=/usr/local/cuda/nvvm/bin
#$ gcc -E -x c++ ... "k.cu" -o "k.cpp4.ii"
#$ "$CICC_PATH/cicc" ... "k.cpp1.ii" -o "k.ptx"
"""

import os
import re
import shlex
from pathlib import Path

from inspector.errors import InputError, InspectorError, ToolkitError
from inspector.formats.nvcc.preprocessed import BUILD_DIRECTORY
from inspector.model.architecture import Arch
from inspector.model.capture import Stage
from inspector.model.record import Record
from inspector.toolchain.compile.flags import ENVIRONMENT_FLAGS, Flags
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import INSTALL_HOST_COMPILER, Toolkit

_FIXED_DATE = {"SOURCE_DATE_EPOCH": "0"}  # for __DATE__ and __TIME__
_STAGES: dict[str, Stage] = {"cudafe++": "split", "cicc": "compile", "ptxas": "assemble", "fatbinary": "pack"}
_OUTPUT_FLAGS: dict[Stage, tuple[str, ...]] = {
    "split": ("--gen_c_file_name",),
    "compile": ("-o", "-olto", "--stub_file_name", "--gen_device_file_name"),
    "pack": ("--create", "--embedded-fatbin"),
}


class Command(Record):
    argv: tuple[str, ...]
    stage: Stage
    arch: Arch | None
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    purpose: str | None = None  # set on the commands that cuinspect adds

    def option(self, flag: str) -> str | None:
        return _option(self.argv, flag)


class Plan(Record):
    commands: tuple[Command, ...]
    environment: dict[str, str]
    warnings: str

    @property
    def include_directories(self) -> list[Path]:
        words = shlex.split(" ".join(self.environment.get(name, "") for name in ("INCLUDES", "SYSTEM_INCLUDES")))
        return [Path(word.removeprefix("-I")).resolve() for word in words if word != "-isystem"]

    def at_stage(self, stage: Stage) -> list[Command]:
        return [command for command in self.commands if command.stage == stage]


def ask_nvcc(toolkit: Toolkit, workspace: Workspace, unit: str, flags: Flags) -> Plan:
    """Runs `nvcc --dryrun`. `unit` is the name of the source's copy in the workspace."""
    environment = {name: value for name, value in os.environ.items() if name not in ENVIRONMENT_FLAGS}
    environment |= flags.environment
    result = workspace.run([toolkit.nvcc, "--dryrun", "--keep", "-c", unit, *flags.for_nvcc], env=environment)
    rows = result.errors.split("\n")
    messages = "\n".join(row for row in rows if not row.startswith("#$ "))
    if result.status:
        raise _dryrun_error(messages.strip() or result.output.strip(), toolkit, workspace)
    commands: list[Command] = []
    for row in (row[3:] for row in rows if row.startswith("#$ ")):
        if variable := re.match(r"(\w+)=(.*)", row):
            environment[variable[1]] = variable[2].strip()
        elif not row.startswith(("rm ", "--")):
            program, *arguments = shlex.split(row)
            program = re.sub(r"^\$(\w+)", lambda name: environment.get(name[1], ""), program)
            commands.append(_command((program, *arguments), unit, commands))
    if unit.endswith(".cu") and sum(command.stage == "split" for command in commands) != 1:
        raise InputError("These flags do not make nvcc compile one CUDA file. Give each source as its own PATH.")
    return Plan(tuple(commands), {**_FIXED_DATE, **environment, "PWD": BUILD_DIRECTORY}, messages)


def _option(argv: tuple[str, ...], flag: str) -> str | None:
    for word, following in zip(argv, (*argv[1:], None), strict=True):
        if word == flag:
            return following
        if word.startswith(flag + "="):
            return word[len(flag) + 1 :]
    return None


def _command(argv: tuple[str, ...], unit: str, earlier: list[Command]) -> Command:
    stage = _STAGES.get(Path(argv[0]).name) or ("preprocess" if "-E" in argv else "host" if "-c" in argv else "other")
    outputs = tuple(filter(None, (_option(argv, flag) for flag in _OUTPUT_FLAGS.get(stage, ("-o",)))))
    named = {word.rpartition("=")[2] for word in argv}
    if stage == "split":
        named.discard(_option(argv, "--stub_file_name") or "")  # it only writes an #include of that
    elif stage == "compile":
        named.discard(_option(argv, "--include_alt_file_name") or "")  # likewise
    elif stage == "pack" and _option(argv, "--id-suffix"):
        stage = "other"  # a second fatbin, for tile code
    elif stage == "host":  # which it reads through #include
        named |= {command.option("--stub_file_name") or "" for command in earlier if command.stage == "split"}
        named |= {command.option("--embedded-fatbin") or "" for command in earlier}
    made = [file for command in earlier for file in command.outputs]
    inputs = (unit,) if stage == "preprocess" else tuple(file for file in made if file in named)
    arch = Arch.named(_option(argv, "-arch") or "") if stage in ("compile", "assemble") else None
    if stage == "preprocess" and (number := _option(argv, "-D__CUDA_ARCH__")):
        features = " ".join(argv)
        specific = re.search(r"__CUDA_ARCH_(?:SPECIFIC__|FEAT_SM\d+_ALL)", features)
        arch = Arch(int(number) // 10, "a" if specific else "f" if "_FAMILY_SPECIFIC__" in features else "")
    return Command(argv, stage, arch, inputs, outputs)


def _dryrun_error(message: str, toolkit: Toolkit, workspace: Workspace) -> InspectorError:
    if unsupported := re.search(r"Unsupported gpu architecture '(.*)'", message):
        return InputError(
            f"nvcc {toolkit.version(workspace)} cannot build {Arch.named(unsupported[1]) or unsupported[1]}. "
            f"It builds {', '.join(toolkit.architectures(workspace))}. "
            "Choose one of those, or another toolkit with --toolkit."
        )
    if re.search(r"host compiler|No such file or directory|cc1plus", message):
        return ToolkitError(f"nvcc cannot use the host compiler: {' '.join(message.split())} {INSTALL_HOST_COMPILER}")
    return InputError(f"nvcc rejected the flags: {message}")
