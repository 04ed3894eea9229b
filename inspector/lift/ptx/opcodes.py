"""What an opcode does to registers, memory and control.

Whatever is not listed here is `unknown`, which is the safe answer.
"""

import re
from functools import lru_cache

from inspector.ir.operations import Opcode, Role


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_PURE = _words(
    """add sub mul mad mul24 mad24 sad div rem abs neg min max popc clz bfind fns brev bfe bfi szext bmsk dp4a dp2a
    addc subc madc testp copysign fma rcp sqrt rsqrt sin cos lg2 ex2 tanh set setp selp slct and or xor not cnot
    lop3 shf shl shr mov prmt cvt cvta isspacep createpolicy mapa getctarank istypep
    vadd vsub vabsdiff vmin vmax vshl vshr vmad vset vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2
    vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4"""
)
_PURE_MODIFIERS = _words(
    """lo hi wide cc sat satfinite relu ftz approx full rn rna rz rm rp rs rni rzi rmi rpi NaN xorsign abs oob
    eq ne lt le gt ge ls hs equ neu ltu leu gtu geu num nan and or xor add min max po shr7 shr15 shiftamt l r
    clamp wrap f4e b4e rc8 ecl ecr rc16 pack to global shared shared::cluster local const param param::entry v2 v4
    finite infinite number notanumber normal subnormal fractional range cvt L2 texref samplerref surfref"""
)
_WEAK_LOAD_MODIFIERS = _words(
    "global shared shared::cluster local const param param::entry param::func nc ca cg cs v2 v4 v8"
)
_CACHE_HINT = re.compile(r"L[12]::\w+")
# A whole warp runs these together, and they change nothing but their results.
_LOADS = _words("ldu tex tld4 txq suld suq ldmatrix movmatrix mma wmma.load wmma.mma")
_EFFECTS_WITH_RESULT = _words(
    """ld atom shfl vote match redux activemask elect alloca stacksave bar.red barrier.red multimem.ld_reduce
    tcgen05.ld mbarrier.arrive mbarrier.arrive_drop mbarrier.test_wait mbarrier.try_wait mbarrier.pending_count
    clusterlaunchcontrol.query_cancel"""
)
_EFFECTS = _words(
    """st red bar barrier membar fence cp prefetch prefetchu applypriority discard sust sured stmatrix wmma.store
    nanosleep pmevent brkpt trap exit call stackrestore griddepcontrol setmaxnreg tensormap
    mbarrier.init mbarrier.inval mbarrier.expect_tx mbarrier.complete_tx multimem.st multimem.red
    wgmma.fence wgmma.commit_group wgmma.wait_group wgmma.mma_async clusterlaunchcontrol.try_cancel
    tcgen05.alloc tcgen05.dealloc tcgen05.relinquish_alloc_permit tcgen05.st tcgen05.cp tcgen05.shift tcgen05.mma
    tcgen05.commit tcgen05.wait::ld tcgen05.wait::st tcgen05.fence::before_thread_sync
    tcgen05.fence::after_thread_sync"""
)
_SYNONYMS = {"shared::cta": "shared"}
_SPACES = _words("global shared local const param")
_TYPE = re.compile(r"pred|(?:[bsuf]|bf|tf)\d+(?:x\d)?|u?e\dm\d(?:x\d)?")
_SCALAR = re.compile(r"[bsuf](8|16|32|64|128)")
_OTHER_WIDTHS = {
    "pred": 1,
    **dict.fromkeys(("bf16", "e4m3x2", "e5m2x2"), 16),
    **dict.fromkeys(("f16x2", "bf16x2", "s16x2", "u16x2", "tf32"), 32),
    "f32x2": 64,
}

# The type of each source, where it is not the opcode's last type (T). D is its first type, and W is twice T.
_SOURCES = {
    "shl": "T u32",
    "shr": "T u32",
    "bfe": "T u32 u32",
    "bfi": "T T u32 u32",
    "selp": "T T pred",
    "setp": "T T pred",
    "set": "T T pred",
    "slct": "D D T",
    "lop3": "T T T u32 pred",
    "cvt": "T T",
    "dp2a": "T T T",
    "dp4a": "T T T",
    "mapa": "T u32",
    "createpolicy": "",
    "st": "? T",
    "red": "? T",
    "atom": "? T",
    "shfl": "T u32 u32 u32",
    "vote": "pred u32",
    "match": "T u32",
    "redux": "T u32",
    "elect": "u32",
    "bar": "u32",
    "nanosleep": "u32",
}


@lru_cache(maxsize=256)
def width_of(type_name: str) -> int | None:
    """The bits in a value of this type."""
    if scalar := _SCALAR.fullmatch(type_name):
        return int(scalar[1])
    return _OTHER_WIDTHS.get(type_name)


@lru_cache(maxsize=256)
def is_integer(type_name: str) -> bool:
    return type_name[0] in "bsu" and bool(_SCALAR.fullmatch(type_name))


def is_signed(type_name: str) -> bool:
    return type_name[0] == "s"


def is_weak_access(opcode: Opcode) -> bool:
    """A load or a store that promises other threads nothing."""
    own = (modifier for modifier in opcode.modifiers if not _CACHE_HINT.fullmatch(modifier))
    return opcode.base in ("ld", "st") and _WEAK_LOAD_MODIFIERS.issuperset(own)


@lru_cache(maxsize=8192)
def parse_opcode(text: str) -> Opcode:
    base, parts = _without_defaults(text)
    types = tuple(part for part in parts if _TYPE.fullmatch(part))
    modifiers = tuple(part for part in parts if part not in types and part != "weak")
    names = {base, ".".join((base, *modifiers[:1]))}
    role = _role(base, names, modifiers)
    # ptxas takes their modifiers in any order. Of a cache policy's two priorities, the first is the primary one.
    if base in ("ld", "st", "atom", "red") or (role == "pure" and base != "createpolicy"):
        parts = [*sorted(modifiers), *types]
    if len(types) == 1 and _ignores_type(base, modifiers, types[0]):
        parts = [f"b{width_of(part)}" if part in types else part for part in parts]
    return Opcode(
        base=base,
        modifiers=modifiers,
        types=types,
        type=types[-1] if types else "?",
        bits=(width_of(types[-1]) or 0) if types and (types[-1] == "pred" or _SCALAR.fullmatch(types[-1])) else 0,
        lanes=next((int(modifier[1]) for modifier in modifiers if modifier in ("v2", "v4", "v8")), 1),
        space=next((space for modifier in modifiers if (space := modifier.partition("::")[0]) in _SPACES), None),
        role=role,
        label=".".join((base, *parts)),
        has_result=role in ("pure", "load") or not names.isdisjoint(_EFFECTS_WITH_RESULT),
        source_types=_source_types(base, modifiers, types, role),
    )


def _without_defaults(text: str) -> tuple[str, list[str]]:
    """The base, and the parts that follow it, in the shortest spelling."""
    base, *parts = (_SYNONYMS.get(part, part) for part in text.split("."))
    defaults: tuple[str, ...] = ()
    if base == "barrier" and "aligned" in parts and "cluster" not in parts:
        base, defaults = "bar", ("cta", "aligned")
    elif base in ("bar", "barrier"):
        defaults = ("cta",)
    elif base in ("atom", "red") and "async" not in parts:
        defaults = ("relaxed", "gpu")
    return base, [part for part in parts if part not in defaults]


def _role(base: str, names: set[str], modifiers: tuple[str, ...]) -> Role:
    own = {modifier for modifier in modifiers if not _CACHE_HINT.fullmatch(modifier)}
    if base in ("bra", "brx", "ret"):
        return "branch" if own <= {"uni", "idx"} else "unknown"
    if base in _PURE:
        return "pure" if own <= _PURE_MODIFIERS else "unknown"
    if names & _LOADS or (base == "ld" and own <= _WEAK_LOAD_MODIFIERS):
        return "load"
    return "effect" if names & (_EFFECTS | _EFFECTS_WITH_RESULT) else "unknown"


def _ignores_type(base: str, modifiers: tuple[str, ...], type_name: str) -> bool:
    """Whether any type of the same width would give the same bits."""
    if not _SCALAR.fullmatch(type_name):
        return False
    if base in ("mov", "selp", "st", "ld", "ldu"):  # a load's extension is accounted for apart
        return "async" not in modifiers
    if not is_integer(type_name):
        return False
    if base in ("atom", "red", "redux"):
        return "add" in modifiers
    if base == "setp":
        return "eq" in modifiers or "ne" in modifiers
    if base == "shr":
        return type_name[0] == "u"
    return base in ("add", "sub", "mul", "mad", "addc", "subc") and set(modifiers) <= {"lo", "cc"}


def _source_types(base: str, modifiers: tuple[str, ...], types: tuple[str, ...], role: Role) -> tuple[str, ...]:
    if base == "mad" and "wide" in modifiers and types:
        pattern = "T T W"
    elif base == "atom" and "cas" in modifiers:
        pattern = "? T T"
    else:
        pattern = _SOURCES.get(base, "T T T" if role == "pure" and len(set(types)) == 1 else "")
    first, last = (types[0], types[-1]) if types else ("?", "?")
    named = {"T": last, "D": first, "W": f"b{2 * (width_of(last) or 0)}"}
    return tuple(named.get(name, name) for name in pattern.split())
