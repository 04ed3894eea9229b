// cuinspect: -- --extended-lambda
#ifdef __CUDA_ARCH__
typedef double real;
#else
typedef float real;
#endif
enum Colour { RED, GREEN };
struct Base { __device__ virtual int area() { return 1; } char tag; };
struct Shape : Base { int low : 3, high : 7; Colour colour; float4 corner; union { int i; float f; }; short grid[2][3]; };
struct __align__(32) OnlyPointedTo { char c; };
struct Undefined;
template <class T> struct Box { char tag; T value; };
namespace inner { typedef struct { char c; double d; } Entry; }
__device__ inner::Entry table[4];
struct Point { int id; real x; };
struct Path { char name[8]; Point start; };
class Owner { struct Secret { int i; }; public: Secret secret; };
struct Methods {
    int i;
#ifdef __CUDA_ARCH__
    __device__ int get() const { return i; }
#endif
};
__global__ void many(Shape *shape, Box<double> box, const OnlyPointedTo *, Undefined *, Owner, Methods) {
    auto index = threadIdx.x;
    auto sum = box.value * 2;
    table[index].d = sum + shape->low;
}
__global__ void walk(Path *path) { path->start.x = 1; }
__global__ void clear(real *values) { *values = 0; }
template <class F> __global__ void each(F f) { f(); }
__host__ __device__ float twice(float x) { return x + x; }
void run(float *out, char c) { each<<<1, 1>>>([=] __device__() { *out = twice(*out) + c; }); }
