"""What the compilers did with each function and variable, in words."""

from collections import defaultdict

from inspector.model.source import DeviceFate, Function, Inlining, Variable
from inspector.render.words import count, join, line_text, quoted

SPACES = {"host": "host", "device": "device", "host_device": "host and device", "kernel": "kernel"}
_KEEP = "To keep it, call it from a kernel, or compile with `-rdc=true`."
_HOST = {
    "compiled": "compiled for the CPU",
    "stub": "a launch stub replaces the body",
    "placeholder": "not compiled: device only",
    "uncalled": "no code: nothing calls it",
    "uninstantiated": "never instantiated",
    "no_symbol": "no symbol: unused, inlined, or evaluated at compile time",
    "not_in_pass": "excluded by the preprocessor",
}
_DEVICE = {
    "folded": "no instructions of its own: folded into its caller, or optimised away",
    "uncalled": "no code: nothing calls it",
    "called_by_dead_code": "no code: it is called only from dead code",
    "not_kept": "no code: no kernel calls it at run time",
    "uninstantiated": "never instantiated",
    "not_in_pass": "excluded by the preprocessor",
}
_HOMES = {
    "device": "global memory, for as long as the module is loaded",
    "constant": "constant memory, read-only in kernels",
    "managed": "managed memory, accessible from host and device",
    "shared": "shared memory, one copy per block",
}


def host_fate(function: Function) -> str | None:
    fate = function.host
    if fate is None:
        return None
    words = _HOST[fate.kind]
    if fate.symbols and fate.kind == "compiled":
        return f"{words} as {quoted(fate.symbols, 3)}"
    if fate.symbols and fate.kind == "placeholder":
        return f"not compiled: its placeholder {quoted(fate.symbols[:1])} only calls `exit`"
    return words


def device_fate(function: Function) -> str | None:
    if not function.device:
        return "not compiled: host only" if function.space == "host" else None
    by_words = defaultdict(list)
    for fate in function.device:
        by_words[_device_words(function, fate)].append(str(fate.arch))
    if len(by_words) == 1:
        return next(iter(by_words))
    return "; ".join(f"{', '.join(archs)}: {words.removesuffix('.')}" for words, archs in by_words.items())


def _device_words(function: Function, fate: DeviceFate) -> str:
    sites = join(_site(site, function) for site in fate.inlined)
    if fate.kind == "inlined":
        return f"inlined into {sites}"
    if fate.kind in ("entry", "function"):
        noun, plural = ("PTX entry", "PTX entries") if fate.kind == "entry" else ("PTX function", None)
        own = noun if len(fate.symbols) == 1 else f"{count(len(fate.symbols), noun, plural)}:"
        return f"{own} {quoted(fate.symbols, 3)}" + (f"; also inlined into {sites}" if sites else "")
    if fate.kind == "uncalled" and function.space == "host_device":
        return f"{_DEVICE[fate.kind]} on the device"
    if fate.kind == "uncalled":  # -rdc keeps what another file could call
        advice = _KEEP if fate.symbols and not function.is_template else "To keep it, call it from a kernel."
        return f"{_DEVICE[fate.kind]}. {advice}"
    return _DEVICE[fate.kind]


def _site(site: Inlining, function: Function) -> str:
    into = site.into if " " in site.into else f"`{site.into}`"
    if site.at is None:
        return f"{into}, by library code"
    return f"{into} at {line_text(site.at, function.at.file)}"


def variable_home(variable: Variable) -> str:
    if variable.is_extern:
        return _extern_home(variable)
    if variable.symbols == ():
        return "no storage in the PTX: it is unused, or was optimised away"
    shadow = "; registered with the runtime before `main`" if variable.is_registered else ""
    return _HOMES[variable.memory] + shadow


def _extern_home(variable: Variable) -> str:
    if not variable.is_made_static:
        if variable.memory == "shared":
            return "dynamic shared memory, sized by the third argument of the launch"
        return f"{_HOMES[variable.memory]}; declared here and defined elsewhere"
    if variable.memory == "shared":
        return "static shared memory: nvcc ignores `extern` here. For dynamic shared memory, declare an unsized array"
    return (
        "this file's own zero-filled copy, because nvcc ignores `extern` without `-rdc=true`. "
        "To use another file's definition, compile both with `-rdc=true`"
    )
