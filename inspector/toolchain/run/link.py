"""Links a program's objects against the stand-in CUDA runtime."""

import re
from collections.abc import Sequence
from pathlib import Path

from inspector.errors import InputError, ToolkitError
from inspector.formats.nvcc.flags import parse_flags
from inspector.model.capture import Request
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.compile.plan import ask_nvcc
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import find_toolkit

_GPU_LIBRARY = re.compile(r"(?:cu(?!rl|nit)|npp|nccl|nv)\w*")


class Linker:
    """Uses the host compiler that nvcc would use."""

    def __init__(self, request: Request, workspace: Workspace) -> None:
        self._workspace = workspace
        self._flags = prepare_flags(request)
        (workspace.path / "shim.c").touch()
        self._plan = ask_nvcc(find_toolkit(request.toolkit), workspace, "shim.c", self._flags)
        self._compiler = self._plan.commands[-1].argv[0]

    def header(self, name: str) -> str:
        """The text of one of the toolkit's headers."""
        for folder in (*self._plan.include_directories, Path("/usr/include")):
            if (folder / name).is_file():
                return (folder / name).read_text(encoding="utf-8", errors="replace")
        raise ToolkitError(f"The CUDA toolkit has no {name}.")

    def link(self, name: str, objects: Sequence[bytes], shim: str) -> Path:
        """The toolkit's own libcudart comes last. It supplies the functions that need no GPU, such as error names."""
        folder = self._workspace.path
        (folder / "shim.c").write_text(shim, encoding="utf-8")
        for number, data in enumerate(objects):
            (folder / f"{number}.o").write_bytes(data)
        inputs = ["shim.c", *(f"{number}.o" for number in range(len(objects)))]
        libraries = [*self._user_flags(), *self._cudart(), "-lstdc++", "-lm", "-ldl", "-pthread"]
        # A fixed load address lets addr2line read the addresses of a backtrace as they are.
        argv = [self._compiler, "-w", "-no-pie", "-Wl,--wrap=dlopen", "-x", "c", inputs[0], "-x", "none", *inputs[1:]]
        result = self._workspace.run([*argv, *libraries, "-o", "program"], env=self._plan.environment)
        if result.status:
            raise link_error(name, result.errors)
        return folder / "program"

    def _user_flags(self) -> list[str]:
        """Libraries and host flags, without the libraries that need a GPU."""
        words = []
        for flag in parse_flags(self._flags.for_nvcc):
            if flag.option.name == "-l":
                words += [f"-l{name}" for name in flag.value.split(",") if not _GPU_LIBRARY.fullmatch(name)]
            elif flag.option.name == "-L":
                words += [f"-L{Path(path).absolute()}" for path in flag.value.split(",")]
            elif flag.option.name == "-Xcompiler":
                words += flag.items
        return words

    def _cudart(self) -> list[str]:
        for headers in self._plan.include_directories:
            for library in sorted(headers.parent.glob("lib*/libcudart.so*")):
                return [str(library), "-Xlinker", "-rpath", "-Xlinker", str(library.parent)]
        return ["-lcudart"]  # a distribution's toolkit is in the system's own folders


def undefined_references(messages: str) -> list[str]:
    return list(dict.fromkeys(re.findall(r"undefined reference to `(.+)'", messages)))


def link_error(name: str, messages: str) -> InputError:
    if "reference to `main'" in messages:
        return InputError(f"{name} does not link: it has no `main`.")
    if undefined := undefined_references(messages):
        listed = ", ".join(f"`{symbol}`" for symbol in undefined)
        return InputError(f"{name} does not link: nothing defines {listed}. Name all of the program's sources.")
    return InputError(f"{name} does not link: {messages.strip()}")
