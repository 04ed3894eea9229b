"""Follows chosen threads of one launch through a kernel's PTX, a warp at a time. It is not an emulator.

    evaluator = Evaluator(module)
    launch = Launch(grid=(4, 1, 1), block=(256, 1, 1), arguments=(Pointer("p"), 1000))
    trace = evaluator.run(symbol, launch, block=(3, 0, 0), threads=range(224, 256))
    for access in trace.accesses:
        for lane in lanes_of(access.mask):
            region, offset = evaluator.addresses.locate(access.address(lane))

`values` says how a register's 32 lanes are held, `inputs` what the caller chooses, and `trace` what comes back.
`program` decodes a function once, into the closures of `steps`, which act on a `warp`, and `control` runs them.
"""
