"""Generates host programs that compute launches from `n`. No arithmetic in them overflows or divides by zero."""

import random

_PRELUDE = """#include <algorithm>
#include <cstdlib>
__global__ void k(float *, int, long) {}
struct Pair { int first; long second; int cells[3]; };
struct Fence { ~Fence() { cudaDeviceSynchronize(); } };
template <class T> T up(T a, T b) { return (a + b - 1) / b; }
static void bump(int &value, int by) { value = (value + by) % 1000; }
int shared = 7;
"""
_TYPES = ("int", "unsigned", "long", "size_t", "short", "unsigned char")
_VARIABLES = ("a", "b", "*alias", "pair.first", "pair.second", "pair.cells[0]", "pair.cells[2]", "copy.first", "shared")


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.functions = 0

    def program(self, functions):
        bodies = [self.function() for _ in range(functions)]
        calls = "".join(f"    f{index}(d, n + {index});\n" for index in range(functions))
        main = f"int n = atoi(argv[1]);\n    float *d;\n    cudaMalloc(&d, 4 * n);\n{calls}"
        return f"{_PRELUDE}{''.join(bodies)}int main(int, char **argv) {{\n    {main}}}\n"

    def function(self):
        body = self.block(5, 2)
        self.functions += 1
        return (
            f"static void f{self.functions - 1}(float *p, int a) {{\n"
            f"{self.random.choice(_TYPES)} b = 3; int *alias = &a; Pair pair = {{a, 5, {{1, 2, 3}}}}, copy = pair;\n"
            f"{body}}}\n"
        )

    def block(self, statements, depth):
        return "".join(f"{self.statement(depth)}\n" for _ in range(statements))

    def statement(self, depth):
        value, size, choice = self.value, self.size, self.random.choice
        simple = [
            lambda: f"{choice(_VARIABLES)} = {value()};",
            lambda: f"{choice(_VARIABLES)} = {value()};",
            lambda: f"k<<<dim3({size()}, {size()}), {size()}, {size()}>>>(p + {size()}, {value()}, {value()});",
            lambda: f"k<<<{size()}, {size()}>>>(p, {value()}, {value()});",
            lambda: f"cudaMemset(p + {size()}, 0, {size()});",
            lambda: f"bump({choice(('a', 'pair.first', 'shared'))}, {value()});",
            lambda: choice(("copy = pair;", "pair = copy;", "std::swap(a, pair.first);", "alias = &pair.first;")),
        ]
        nested = [
            lambda: f"if ({self.condition()}) {{\n{self.block(2, depth - 1)}}} else {{\n{self.block(1, depth - 1)}}}",
            lambda: f"for (int i = 0; i < {choice((1, 2, 3))}; i++) {{\nb = i;\n{self.block(2, depth - 1)}}}",
            lambda: f"{{ Fence fence;\n{self.block(1, depth - 1)}if ({self.condition()}) return;\n}}",
            lambda: f"[&] {{\n{self.block(2, depth - 1)}}}();",
            lambda: f"{{ float *p; cudaMalloc(&p, {size()});\n{self.block(2, depth - 1)}cudaFree(p); }}",
        ]
        if self.functions and depth == 2:
            nested.append(lambda: f"f{self.random.randrange(min(self.functions, 2))}(p, {value()});")
        return choice(simple + nested if depth else simple)()

    def condition(self):
        return f"{self.value()} {self.random.choice(('<', '>=', '==', '!='))} {self.value(0)}"

    def size(self):
        return f"(1 + unsigned({self.value(1)}) % 64)"

    def value(self, depth=2):
        """Less than 1,000 in magnitude, or converted to an unsigned type."""
        choice = self.random.choice
        if not depth:
            return f"int({choice((*_VARIABLES, 'a', 'a', str(self.random.randrange(100))))} % 1000)"
        left, right, divisor = self.value(depth - 1), self.value(depth - 1), self.random.randrange(1, 40)
        forms = (
            f"({left} {choice('+-*&|^')} {right})",
            f"({left} {choice('/%')} {divisor})",
            f"({left} >> {divisor % 4})",
            f"({choice(_TYPES)}){left}",
            f"std::{choice(('min', 'max'))}({left}, {right})",
            f"up({left}, {divisor})",
            f"({left} < {right} ? {left} : {divisor})",
            left,
        )
        return f"int({choice(forms)} % 1000)"
