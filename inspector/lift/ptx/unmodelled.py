"""Opcodes that have no rule. Knowing which operands they write, and which memory, lets analyses continue past them."""

from inspector.lift.ptx.definitions import Definition, each, effect, load, pure

OPCODES: dict[str, Definition] = {
    **each("mapa getctarank", pure(None, "shared::cluster").reading("T u32")),
    "istypep": pure(None, "texref samplerref surfref"),
    **each("tex tld4 txq suld suq", load(None)),
    **each("sust sured", effect(None, writes=("global",))),
    **each("setmaxnreg wgmma.fence wgmma.commit_group wgmma.wait_group wgmma.mma_async", effect(None, writes=())),
    **each(
        "alloca stacksave multimem.ld_reduce tcgen05.ld clusterlaunchcontrol.query_cancel",
        effect(None, has_result=True),
    ),
    **each(
        """discard stackrestore tensormap multimem.st multimem.red clusterlaunchcontrol.try_cancel
        tcgen05.alloc tcgen05.dealloc tcgen05.relinquish_alloc_permit tcgen05.st tcgen05.cp tcgen05.shift tcgen05.mma
        tcgen05.commit tcgen05.wait::ld tcgen05.wait::st tcgen05.fence::before_thread_sync
        tcgen05.fence::after_thread_sync""",
        effect(None),
    ),
}
