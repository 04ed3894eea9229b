"""The commands that cuinspect adds to nvcc's own.

Line links need `-lineinfo`, which changes no instruction but does change sizes. So the device code is
built with it and without it, and every size comes from the plain build.
"""

from msgspec.structs import replace

from inspector.formats.gimple import DUMP_OPTION
from inspector.toolchain.compile.line_info import LINE_INFO, can_share_run
from inspector.toolchain.compile.plan import Command, Plan
from inspector.toolchain.toolkit import Toolkit

LINES = "lines."  # the prefix of the second build's files
UNINLINED = "uninlined."  # the prefix of the second host compile's files
EXPANDED = "expanded.ii"
GIMPLE = "host.gimple"

# -O0 would reject intrinsics that were preprocessed for an optimised build.
_KEEP_EVERYTHING = ("-Og", "-fno-inline", "-fno-lto", "-fno-toplevel-reorder")


def extra_commands(plan: Plan, toolkit: Toolkit, version: str) -> list[Command]:
    compiles = [command for command in plan.at_stage("compile") if not _has_line_info(command)]
    rebuilt = {file for command in compiles for file in command.outputs}
    extras = [
        _rerun(command, set(command.outputs), [LINE_INFO], "PTX with -lineinfo, for line links")
        for command in compiles
        if not can_share_run(command, version)
    ]
    for command in plan.at_stage("assemble"):
        if not command.outputs:  # nvcc only checks PTX that it makes no cubin of
            continue
        added = ["-v", "--generate-line-info"] if rebuilt.intersection(command.inputs) else ["-v"]
        assemble = _rerun(command, {*command.outputs, *rebuilt}, added, "a cubin for line links and spills")
        extras.append(assemble)
        if nvdisasm := toolkit.tool("nvdisasm"):
            argv = (str(nvdisasm), "-c", "-gi", "-ndf", *assemble.outputs)
            extras.append(Command(argv, "disassemble", command.arch, assemble.outputs, (), "SASS"))
    for host in plan.at_stage("host"):
        swaps = {"-c": "-E", host.outputs[0]: EXPANDED}
        argv = tuple(swaps.get(word, word) for word in host.argv)
        extras.append(replace(host, argv=argv, outputs=(EXPANDED,), purpose="the stub with its macros expanded"))
        if _is_optimised(host) and is_gcc(plan):
            extras.append(uninlined_with_gimple(host))
    if cuobjdump := toolkit.tool("cuobjdump"):
        for fatbin in filter(None, (command.option("--create") for command in plan.at_stage("pack"))):
            extras.append(Command((str(cuobjdump), fatbin), "list", None, (fatbin,), (), "the fatbin's listing"))
    return extras


def with_line_info(command: Command, version: str) -> Command:
    """Makes nvcc's own cicc run also produce the PTX with line information, as its last output."""
    if not can_share_run(command, version):
        return command
    return replace(command, outputs=(*command.outputs, LINES + command.outputs[0]))


def with_gimple(command: Command, plan: Plan) -> Command:
    """Makes nvcc's own host compile also dump its GIMPLE, which does not change the code."""
    return _dumping(command) if command.stage == "host" and is_gcc(plan) and not _is_optimised(command) else command


def uninlined_with_gimple(host: Command) -> Command:
    again = _rerun(host, set(host.outputs), [], "the host code with no function inlined", UNINLINED)
    return _dumping(replace(again, argv=(*again.argv, *_KEEP_EVERYTHING)))


def _dumping(host: Command) -> Command:
    return replace(host, argv=(*host.argv, f"{DUMP_OPTION}={GIMPLE}"), outputs=(*host.outputs, GIMPLE))


def is_gcc(plan: Plan) -> bool:
    (split,) = plan.at_stage("split")
    return bool(split.option("--gnu_version")) and not {"--clang", "--pgc++", "--icc"}.intersection(split.argv)


def _is_optimised(host: Command) -> bool:
    return any(word.startswith("-O") and word != "-O0" for word in host.argv)


def _has_line_info(command: Command) -> bool:
    return not {LINE_INFO, "-g"}.isdisjoint(command.argv)


def _rerun(command: Command, files: set[str], added: list[str], purpose: str, prefix: str = LINES) -> Command:
    files = files | {command.option("--gen_c_file_name") or ""}  # cicc writes it, and nothing reads it

    def renamed(words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(prefix + word if word in files else word for word in words)

    argv = (*renamed(command.argv), *(flag for flag in added if flag not in command.argv))
    return Command(argv, command.stage, command.arch, renamed(command.inputs), renamed(command.outputs), purpose)
