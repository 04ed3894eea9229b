"""Links a program's objects against the stand-in CUDA runtime."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path

from inspector.errors import InputError, ToolkitError
from inspector.formats.nvcc.flags import parse_flags
from inspector.model.capture import Request
from inspector.model.record import Record
from inspector.toolchain import cache
from inspector.toolchain.compile.flags import prepare_flags
from inspector.toolchain.compile.plan import ask_nvcc
from inspector.toolchain.process import Workspace
from inspector.toolchain.toolkit import find_toolkit

_GPU_LIBRARY = re.compile(r"(?:cu(?!rl|nit)|npp|nccl|nv)\w*")


class _Shim(Record):
    object: bytes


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

    def link(self, name: str, objects: Sequence[bytes], shim: str, *, use_cache: bool) -> Path:
        """The toolkit's own libcudart comes last. It supplies the functions that need no GPU, such as error names."""
        folder = self._workspace.path
        inputs = {f"{number}.o": data for number, data in enumerate([self._compile(shim, use_cache), *objects])}
        for file, data in inputs.items():
            (folder / file).write_bytes(data)
        libraries = [*self._user_flags(), *self._cudart(), "-lstdc++", "-lm", "-ldl", "-pthread"]
        # A fixed load address lets addr2line read the addresses of a backtrace as they are.
        argv = [self._compiler, "-no-pie", "-Wl,--wrap=dlopen", *inputs, *libraries, "-o", "program"]
        result = self._workspace.run(argv, env=self._plan.environment)
        if result.status:
            raise link_error(name, result.errors)
        return folder / "program"

    def _compile(self, shim: str, use_cache: bool) -> bytes:
        argv = [self._compiler, "-w", "-c", "-x", "c", "shim.c"]
        key = hashlib.sha256(ascii((argv, shim)).encode()).hexdigest()
        if use_cache and (cached := cache.read(key, _Shim)):
            return cached.object
        (self._workspace.path / "shim.c").write_text(shim, encoding="utf-8")
        result = self._workspace.run(argv, env=self._plan.environment)
        if result.status:
            raise ToolkitError(f"The host compiler cannot build the stand-in CUDA runtime: {result.errors.strip()}")
        compiled = _Shim((self._workspace.path / "shim.o").read_bytes())
        if use_cache:
            cache.store(key, compiled)
        return compiled.object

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
