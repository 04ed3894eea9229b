// Ordinary ways to compute a launch. `main` passes `n` from the command line.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <functional>
#include <memory>
#include <vector>

__global__ void k(float *, int, long) {}
__global__ void other(float *, int, long) {}
template <int N> __global__ void sized(float *, int, long) {}

template <class T> constexpr T ceil_div(T a, T b) { return (a + b - 1) / b; }
template <class T> struct Packed { static constexpr int size = 16 / sizeof(T); };
struct Shape { int rows, columns; long count() const { return long(rows) * columns; } };
struct Plan { Shape shape; dim3 block; int strides[2]; };
int threads = 96;
static const int table[] = {32, 64, 160};

template <class T> class Buffer {
    T *data_ = nullptr;
    size_t size_;
  public:
    explicit Buffer(size_t size) : size_(size) { cudaMalloc(&data_, size * sizeof(T)); }
    Buffer(Buffer &&other) : data_(other.data_), size_(other.size_) { other.data_ = nullptr; }
    ~Buffer() { if (data_) cudaFree(data_); }
    T *get() const { return data_; }
    size_t size() const { return size_; }
};
Buffer<float> make_buffer(int n) { Buffer<float> made(n); cudaMemset(made.get(), 0, 4); return made; }

struct Step { virtual ~Step() {} virtual void run(float *p) { k<<<1, 1>>>(p, 0, 0); cudaDeviceSynchronize(); } };
struct Wide : Step { int width = 48; void run(float *p) override { other<<<2, width>>>(p, 1, 1); } };
namespace lookup { struct Token {}; void finish(Token) { cudaDeviceSynchronize(); } }
template <class Kernel, class... Arguments> void launch(Kernel kernel, int count, Arguments... arguments) {
    kernel<<<ceil_div(count, 128), 128>>>(arguments...);
}
void by_value(float *p) { cudaMalloc(&p, 40); }
void by_reference(float *&p) { cudaMalloc(&p, 44); }
struct Freer { void operator()(float *p) const { cudaFree(p); } };

void containers(int n) {
    std::vector<float> host(n + 3);
    Buffer<float> buffer(host.size());
    k<<<ceil_div<size_t>(host.size(), 64), 64>>>(buffer.get(), host.size(), buffer.size());
    Buffer<float> moved(std::move(buffer));
    auto made = make_buffer(2 * n);
    k<<<1, 32>>>(made.get() + n, moved.size(), 0);
    std::array<int, 3> blocks = {{32, 64, 128}};
    for (int block : blocks) k<<<1, block>>>(moved.get(), block, 0);
    std::vector<int> listed = {8, 16};
    for (int block : listed) k<<<1, block>>>(moved.get(), block, 0);
    std::vector<int> grown;
    grown.push_back(5), grown.push_back(7);
    k<<<grown.size(), 8>>>(moved.get(), 0, 0);
    float *raw;
    cudaMalloc(&raw, 400);
    std::unique_ptr<float, Freer> owner(raw);
    k<<<1, 100>>>(owner.get(), 0, 0);
}

void arithmetic(float *d, int n) {
    Plan plan = {{n, 12}, dim3(16, 4), {12, 1}};
    dim3 grid(ceil_div<unsigned>(plan.shape.columns, plan.block.x), (plan.shape.rows + plan.block.y - 1) / plan.block.y);
    k<<<grid, plan.block, plan.strides[0] * sizeof(double)>>>(d, plan.strides[1], plan.shape.count());
    k<<<std::ceil(n / 7.0), std::min(n, 256)>>>(d, Packed<short>::size, -n / 3);
    sized<Packed<float>::size><<<table[1], threads>>>(d, (unsigned char)(n * 9), n % 5);
    threads *= 2;
    int power = 1;
    while (power < 100) power <<= 1;
    k<<<power, threads>>>(d, n > 50 ? 1 : 2, 1L << 40);
    switch (n % 3) {
        case 0: k<<<1, 10>>>(d, 0, 0); break;
        case 1: k<<<1, 11>>>(d, 0, 0);
        default: k<<<1, 12>>>(d, 0, 0);
    }
}

void calls(float *d, int n) {
    Wide wide;
    Step &step = wide;
    step.run(d);
    std::unique_ptr<Step> owned(new Wide);
    owned->run(d);
    finish(lookup::Token());
    launch(other, n, d, 3, 4L);
    int width = 24;
    auto copied = [=] { k<<<1, width>>>(d, 0, 0); };
    auto referred = [&](int blocks) { k<<<blocks, width>>>(d, 0, 0); };
    width = 40;
    copied(), referred(n);
    std::function<void(int)> erased = referred;
    erased(6);
    float *first = nullptr, *second = nullptr;
    by_value(first), by_reference(second);
    k<<<1, 1>>>(first, 0, 0);
    for (int i = 0; i < 3; i++) { k<<<1, 1>>>(d, i, 0); std::swap(d, second); }
}

void through_the_api(float *d, int n) {
    long wide = 5;
    void *arguments[] = {&d, &n, &wide};
    cudaLaunchKernel((void *)k, dim3(n), dim3(8, 8), arguments, 16);
    cudaLaunchCooperativeKernel((void *)other, 2, 64, arguments);
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3(3, n), config.blockDim = 96, config.dynamicSmemBytes = 32;
    cudaLaunchKernelEx(&config, k, d + 1, n + 1, wide);
}

int main(int, char **argv) {
    int n = atoi(argv[1]);
    float *d;
    cudaMalloc(&d, n * sizeof(float));
    containers(n), arithmetic(d, n), calls(d, n), through_the_api(d, n);
}
