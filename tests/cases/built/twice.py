def twice(p, n, step: "constexpr"):  # noqa: F821
    for i in range(n):
        p[i] *= 2
