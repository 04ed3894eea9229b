"""What became of each function and variable, in words."""

from collections import defaultdict

from inspector.model.source import DeviceFate, Function, Inlining, Variable
from inspector.render.words import count, join, quoted

SPACES = {"host": "host", "device": "device", "host_device": "host and device", "kernel": "kernel"}
_KEEP = "To keep it, call it from a kernel, or compile with `-rdc=true`."
_HOST = {
    "compiled": "compiled for the CPU",
    "stub": "a launch stub replaces the body",
    "placeholder": "its body is hidden from the host compiler",
    "uncalled": "no code: nothing calls it",
    "uninstantiated": "never instantiated",
    "no_symbol": "no symbol of its own: unused on the host, inlined, or evaluated at compile time",
    "not_in_pass": "not there: the preprocessor leaves it out",
}
_DEVICE = {
    "folded": "no instruction is attributed to it: it was folded into its caller, or the call was optimised away",
    "uncalled": "no code: nothing calls it",
    "called_by_dead_code": "no code: only code that no kernel reaches refers to it",
    "not_kept": "no code: no kernel calls it at run time",
    "uninstantiated": "never instantiated",
    "not_in_pass": "not there: the preprocessor leaves it out",
}
_HOMES = {
    "device": "global memory, for as long as the module is loaded",
    "constant": "constant memory, read-only in kernels",
    "managed": "managed memory, which host and device both reach",
    "shared": "shared memory, one copy for each block",
}


def host_fate(function: Function) -> str | None:
    fate = function.host
    if fate is None:
        return None
    words = _HOST[fate.kind]
    if fate.symbols and fate.kind == "compiled":
        return f"{words} as {quoted(fate.symbols, 3)}"
    if fate.symbols and fate.kind == "placeholder":
        return f"{words}; {quoted(fate.symbols[:1])} only calls `exit`"
    return words


def device_fate(function: Function) -> str | None:
    if not function.device:
        return "none: host only" if function.space == "host" else None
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
        own = f"own {noun}" if len(fate.symbols) == 1 else f"{count(len(fate.symbols), noun, plural)} of its own:"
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
    return f"{into} at line {site.at.line}" if site.at.file == function.at.file else f"{into} at {site.at}"


def variable_home(variable: Variable) -> str:
    if variable.memory == "shared" and variable.is_extern:
        return "shared memory, sized by the launch's third argument"
    if variable.is_extern:
        return f"{_HOMES[variable.memory]}; only declared here"
    if variable.symbols == ():
        return "no storage in the PTX: it is unused, or was optimised away"
    shadow = "; registered with the runtime before `main`" if variable.is_registered else ""
    return _HOMES[variable.memory] + shadow
