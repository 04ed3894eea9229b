"""C++ that the grammar misreads, or that the compiler's files place or number in their own way."""

import pytest

import inspector

SOURCE = """#include <type_traits>
struct Box { int v; template <class T> __device__ T as() const; };
template <class T> __device__ T Box::as() const { return v / 3; }
template <int N> __device__ typename std::enable_if<N < 4, int>::type pick(int x) { return x / N; }
template <int N> __device__ std::enable_if_t<N >= 4 && N <= 9, int> pick(int x) { return x % N; }
namespace app::inline v1 { int version() { return 1; } }
__global__ void k(int *const __restrict p, [[maybe_unused]] int n, int Box::*member, Box box) {
    p[0] = box.as<int>() + pick<3>(p[1]) + pick<7>(p[2]);
}
__global__ void plain() {}
const int BLOCKS = 4;
void table(int n) {
    float **rows = new float *[n];
    plain<<<BLOCKS, 32>>>();
    delete[] rows;
}
struct Holder { void (*plain)(); void run() { plain<<<1, 32>>>(); } };
void each(void (*first)()) { void (*all[])() = {first}; for (auto plain : all) plain<<<1, 32>>>(); }
template <class F> __global__ void apply(F f, int *p) { *p = f(*p); }
int lambdas(int *p) {
    auto on_device = [] __device__(int x) { return x / 5; };
    auto on_host =
        [](int x) { return x; };
    apply<<<1, 1>>>(on_device, p);
    return on_host(1);
}
"""


@pytest.fixture(scope="module")
def result():
    return inspector.inspect_source(SOURCE, flags=["-std=c++20", "--extended-lambda"])


def test_a_member_template_and_overloads_chosen_by_a_comparison_are_found_in_the_kernel(result):
    fates = [(f.title, f.at.line, f.device[0].kind) for f in result.functions if f.space == "device" and f.name]
    assert fates == [("Box::as", 3, "inlined"), ("pick", 4, "inlined"), ("pick", 5, "inlined")]
    assert result.variables == ()


def test_a_nested_inline_namespace_keeps_its_name(result):
    assert [f.title for f in result.functions if f.name == "version"] == ["app::v1::version"]


def test_parameters_keep_their_names_and_types(result):
    (kernel,) = (kernel for kernel in result.kernels if kernel.name == "k")
    assert [(p.name, p.type) for p in kernel.params] == [
        ("p", "int *const"),
        ("n", "int"),
        ("member", "int Box::*"),
        ("box", "Box"),
    ]


def test_a_launch_is_indirect_only_where_a_variable_hides_the_kernel(result):
    launches = [(launch.kind, launch.verdict) for launch in result.launches if launch.callee == "plain"]
    assert launches == [("host", "ok"), ("indirect", "unknown"), ("indirect", "unknown")]


def test_a_host_lambdas_symbol_is_not_given_to_the_device_lambda_before_it(result):
    fates = [(f.host.kind, f.host.symbols) for f in result.functions if f.name is None]
    assert fates == [("placeholder", ()), ("compiled", ("_ZZ7lambdasPiENKUliE_clEi",))]


def test_an_inline_friend_and_a_braced_default_argument_are_functions_and_no_variables():
    result = inspector.inspect_source("""#define HD __forceinline__ __host__ __device__
template <class T> struct pair2 { T re, im; };
struct G {
    double t;
    HD friend pair2<double> operator*(G const &a, double b) { return {a.t * b, 0}; }
    HD constexpr friend pair2<int> half(G const &) { return {1, 2}; }
};
template <class... Ts> struct L {};
template <class... Ts, class A = int> HD constexpr auto joined(L<Ts...> const &l, L<A, A> const &x = {}) { return 1; }
template <class... Ts> HD auto padded(L<Ts...> const &l, pair2<int> const &x = {1, 2}, int n = {}) { return n; }
__global__ void k() {}
void go() { dim3 grid = {2, 3}, block = {4, 5}; k<<<grid, block>>>(); }
""")
    assert result.variables == ()
    assert [f.title for f in result.functions if f.space == "host_device"] == ["operator*", "half", "joined", "padded"]
    assert (result.launches[0].geometry.grid, result.launches[0].geometry.block) == ((2, 3, 1), (4, 5, 1))


def test_long_chains_of_terms_and_of_else_if_are_judged():
    arms = "".join(f"if (n == {arm}) {{ k<<<b, 32>>>(); return; }} else\n" for arm in range(400))
    source = f"__global__ void k() {{}}\nvoid go(int n) {{ int a = 1, b = a{' + a' * 999};\n{arms};\nk<<<b, 32>>>(); }}"
    launches = inspector.inspect_source(source).launches
    assert [(launch.verdict, launch.geometry.blocks) for launch in launches] == [("ok", 1000)] * 401
