"""The simulator. It runs whole blocks, many at a time, with one NumPy lane for each thread.

    memory = Memory(is_concrete=True)
    module = PtxImage(ptx, memory, lift_function)
    data = memory.allocate("data", 4096)
    launch = Launch(grid=(4, 1, 1), block=(256, 1, 1), arguments=[data.start])
    outcome = simulate(module, "scale", launch, observers=[BoundsCheck()])

With concrete memory, every value is computed. Otherwise a value that depends on unknown input is marked as unknown,
and a branch on it is explored both ways (`speculation`). Checks and counters are `Observer`s.
"""
