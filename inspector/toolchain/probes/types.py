"""Compiles host and device code with debugging information, to learn how each side lays out its types.

DWARF does not record alignment, and the device's DWARF omits the members of a type that is only pointed to. So each
nameable type also gets a probe kernel that takes its `alignof` and increments a pointer to it.
"""

import re
from collections.abc import Collection, Sequence
from functools import partial

from msgspec.structs import replace

from inspector.formats.binary.dwarf import read_debug_info
from inspector.model.capture import Request
from inspector.model.probes import PROBE_KERNEL, DebugBuild, DebugInfo
from inspector.model.source import Location
from inspector.toolchain.compile.plan import Command
from inspector.toolchain.probes.build import APPENDIX, Probe, ProbeBuild, cached
from inspector.toolchain.process import Workspace

_MOST_ATTEMPTS = 4
# On one line, so that the probes' lines count from 2.
_PRELUDE = " ".join(
    [
        "namespace __cuinspect {",
        "template <class T> struct Bare { typedef T type; };",
        *(f"template <class T> struct Bare<{form}> : Bare<T> {{}};" for form in ("T *", "T &", "const T", "T[]")),
        "template <class T, decltype(sizeof(0)) N> struct Bare<T[N]> : Bare<T> {};",
        "template <class T, decltype(sizeof(0)) N> struct Bare<const T[N]> : Bare<T> {};",
        "template <class T> struct Bare<const T[]> : Bare<T> {};",
        "template <class T, class = void> struct Probe { char *pointer; };",
        "template <class T> struct Probe<T, decltype(void(sizeof(T)))> { char align[alignof(T)]; T *pointer; };",
        "}",
    ]
)


def probe_types(request: Request, spellings: Sequence[str], files: Collection[str], *, use_cache: bool) -> DebugBuild:
    """`files` are the user's sources. A type name that a compiler rejects, such as a private class, is skipped."""

    def make(workspace: Workspace) -> tuple[ProbeBuild, DebugBuild]:
        numbered = dict(enumerate(spellings))
        for attempts_left in reversed(range(_MOST_ATTEMPTS)):
            build = ProbeBuild(request, workspace, Probe(_with_debug_info, _appendix(numbered, len(spellings))))
            if not build.failed or not numbered:
                break
            rejected = {int(line) - 2 for line in re.findall(rf"{APPENDIX}[(:](\d+)", build.messages)}
            can_retry = attempts_left > 1 and not rejected.isdisjoint(numbered)
            numbered = {n: spelling for n, spelling in numbered.items() if can_retry and n not in rejected}
        return build, _read(build, files)

    return cached(request, DebugBuild, (spellings, sorted(files)), make, use_cache=use_cache)


def _appendix(numbered: dict[int, str], count: int) -> str:
    """Writes the probe kernels. A wrapper class gives each one the same signature on the host and the device."""
    kernels = (
        f"struct __cuinspect_{n} : __cuinspect::Probe<__cuinspect::Bare< {numbered[n]} >::type> {{}}; "
        f'extern "C" __attribute__((global)) void {PROBE_KERNEL}{n}(__cuinspect_{n} *p) {{ p->pointer += 1; }}'
        if n in numbered
        else ""
        for n in range(count)
    )
    return "\n".join([_PRELUDE, *kernels]) if numbered else ""


def _with_debug_info(command: Command) -> list[Command]:
    """Avoids `-G`, which defines a macro that could change the types. The fatbin is packed from PTX only."""
    add = partial(_with_flags, command)
    match command.stage:
        case "compile":
            ptxas = ("ptxas", f"-arch={command.arch}", "-g", "-c", command.outputs[0], "-o", _cubin_of(command))
            assemble = Command(ptxas, "assemble", command.arch, command.outputs[:1], ptxas[-1:])
            return [add("--debug_mode", "-g", "-O0", without=("-generate-line-info", "-lto")), assemble]
        case "assemble":
            return []
        case "pack":
            argv = tuple(word for word in command.argv if not word.startswith("--image"))
            inputs = tuple(file for file in command.inputs if file.endswith(".ptx"))
            return [replace(command, argv=argv, inputs=inputs)]
        case "host":
            whole_classes = "-fstandalone-debug" if "clang" in command.argv[0] else "-femit-class-debug-always"
            return [add("-gdwarf-4", "-g2", "-gz=none", "-fno-lto", "-w", whole_classes)]
    return [command]


def _with_flags(command: Command, *flags: str, without: Collection[str] = ()) -> Command:
    kept = (word for word in command.argv if word not in without and word not in flags)
    return replace(command, argv=(*kept, *flags))


def _cubin_of(compile_step: Command) -> str:
    return f"debug.{compile_step.arch}.cubin"


def _read(build: ProbeBuild, files: Collection[str]) -> DebugBuild:
    def read(name: str, is_host: bool) -> DebugInfo | None:
        def is_wanted(function: str, at: Location | None) -> bool:
            if is_host:
                return function.startswith(("__device_stub__", PROBE_KERNEL))
            return at is not None and (at.file in files or at.file == APPENDIX)

        data = build.data(name)
        return read_debug_info(data, name, is_wanted, build.file_name) if data else None

    host = next((read(command.outputs[0], True) for command in build.plan.at_stage("host")), None)
    devices = ((command.arch, read(_cubin_of(command), False)) for command in build.plan.at_stage("compile"))
    return DebugBuild(host, tuple((arch, info) for arch, info in devices if arch and info), build.failure)
