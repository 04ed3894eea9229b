// Matrix kernels whose accesses were counted on a GPU. Each is launched once.
struct Matrix { int width, height; float *cells; };

__global__ void by_rows(const float *a, const float *b, float *c, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= n || column >= n) return;
    float sum = 0;
    for (int k = 0; k < n; ++k)
        sum += a[row * n + k] * b[k * n + column];
    c[row * n + column] = sum;
}

template <int TILE> __global__ void tiled(const float *a, const float *b, float *c, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; ++k)
            sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}

// The second tile is kept transposed, and its rows may be padded.
template <int PAD> __global__ void crossed(const float *a, const float *b, float *c, int n) {
    __shared__ float left[32][32], right[32][32 + PAD];
    int x = threadIdx.x % 32, y = threadIdx.x / 32, row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 32) {
        left[y][x] = row < n && start + x < n ? a[row * n + start + x] : 0;
        right[x][y] = start + y < n && column < n ? b[(start + y) * n + column] : 0;
        __syncthreads();
        for (int k = 0; k < 32; ++k) {
            float from_left = left[y][k];
            float from_right = right[x][k];
            sum += from_left * from_right;
        }
        __syncthreads();
    }
    if (row < n && column < n) c[row * n + column] = sum;
}

// Each thread keeps a square of EACH by EACH sums in registers.
template <int SIDE, int DEPTH, int EACH> __global__ void squares(const float *a, const float *b, float *c, int n) {
    __shared__ float left[SIDE * DEPTH], right[DEPTH * SIDE];
    constexpr int THREADS = SIDE * SIDE / (EACH * EACH);
    int x = threadIdx.x % (SIDE / EACH), y = threadIdx.x / (SIDE / EACH);
    a += blockIdx.y * SIDE * n, b += blockIdx.x * SIDE, c += blockIdx.y * SIDE * n + blockIdx.x * SIDE;
    float sums[EACH][EACH] = {}, down[EACH], across[EACH];
    for (int start = 0; start < n; start += DEPTH, a += DEPTH, b += DEPTH * n) {
        for (int i = threadIdx.x; i < SIDE * DEPTH; i += THREADS) {
            left[i] = a[i / DEPTH * n + i % DEPTH];
            right[i] = b[i / SIDE * n + i % SIDE];
        }
        __syncthreads();
        for (int k = 0; k < DEPTH; ++k) {
            for (int i = 0; i < EACH; ++i) down[i] = left[(y * EACH + i) * DEPTH + k];
            for (int j = 0; j < EACH; ++j) across[j] = right[k * SIDE + x * EACH + j];
            for (int i = 0; i < EACH; ++i)
                for (int j = 0; j < EACH; ++j) sums[i][j] += down[i] * across[j];
        }
        __syncthreads();
    }
    for (int i = 0; i < EACH; ++i)
        for (int j = 0; j < EACH; ++j) c[(y * EACH + i) * n + x * EACH + j] = sums[i][j];
}

// The left tile is read 16 bytes at a time, and stored transposed.
__global__ void vectors(const float *a, const float *b, float *c, int n) {
    __shared__ __align__(16) float left[16][64], right[16][64];
    int x = threadIdx.x % 16, y = threadIdx.x / 16, row = threadIdx.x / 4, part = threadIdx.x % 4 * 4;
    float sums[4][4] = {};
    for (int start = 0; start < n; start += 16) {
        float4 four = *(const float4 *)&a[(blockIdx.y * 64 + row) * n + start + part];
        left[part][row] = four.x, left[part + 1][row] = four.y;
        left[part + 2][row] = four.z, left[part + 3][row] = four.w;
        *(float4 *)&right[y][x * 4] = *(const float4 *)&b[(start + y) * n + blockIdx.x * 64 + x * 4];
        __syncthreads();
        for (int k = 0; k < 16; ++k)
            for (int i = 0; i < 4; ++i)
                for (int j = 0; j < 4; ++j) sums[i][j] += left[k][y * 4 + i] * right[k][x * 4 + j];
        __syncthreads();
    }
    for (int i = 0; i < 4; ++i)
        *(float4 *)&c[(blockIdx.y * 64 + y * 4 + i) * n + blockIdx.x * 64 + x * 4] = *(float4 *)sums[i];
}

// The side of the tile is known only at run time.
__global__ void any_side(const double *a, double *c, int n, int side) {
    extern __shared__ double cells[];
    int x = threadIdx.x % side, y = threadIdx.x / side;
    cells[y * side + x] = a[(blockIdx.y * side + y) * n + blockIdx.x * side + x];
    __syncthreads();
    c[(blockIdx.x * side + y) * n + blockIdx.y * side + x] = cells[x * side + y];
}

__global__ void swizzled_vectors(const float4 *a, float4 *c) {
    __shared__ float4 cells[32][8];
    int x = threadIdx.x % 8, y = threadIdx.x / 8;
    cells[y][x ^ y % 8] = a[threadIdx.x];
    __syncthreads();
    c[threadIdx.x] = cells[threadIdx.x % 32][threadIdx.x / 32 ^ x];
}

// ptxas makes one load of the two lines.
__global__ void across_lines(const float *a, float *c) {
    __shared__ float cells[512];
    cells[threadIdx.x] = a[2 * threadIdx.x] + a[2 * threadIdx.x + 1];
    __syncthreads();
    float even = cells[2 * threadIdx.x];
    float odd = cells[2 * threadIdx.x + 1];
    c[threadIdx.x] = even * odd;
}

__global__ void interleaved_sum(const short *a, int *c) {
    __shared__ short cells[256];
    cells[threadIdx.x] = a[threadIdx.x];
    for (int step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        int i = 2 * step * threadIdx.x;
        if (i < blockDim.x) cells[i] += cells[i + step];
    }
    if (threadIdx.x == 0) atomicAdd(c, cells[0]);
}

__global__ void in_struct(Matrix m) {
    m.cells[threadIdx.x * m.width + blockIdx.x] = 1;
}

int main() {
    float *a, *b, *c;
    cudaMalloc(&a, 1 << 20);
    cudaMalloc(&b, 1 << 20);
    cudaMalloc(&c, 1 << 20);
    const int n = 128;
    by_rows<<<dim3(2, 2), dim3(32, 32)>>>(a, b, c, 64);
    tiled<16><<<dim3(4, 4), dim3(16, 16)>>>(a, b, c, 64);
    tiled<32><<<dim3(2, 2), dim3(32, 32)>>>(a, b, c, 64);
    crossed<0><<<dim3(2, 2), 1024>>>(a, b, c, 64);
    crossed<1><<<dim3(2, 2), 1024>>>(a, b, c, 64);
    squares<64, 8, 4><<<dim3(2, 2), 256>>>(a, b, c, n);
    squares<128, 8, 8><<<1, 256>>>(a, b, c, n);
    vectors<<<dim3(2, 2), 256>>>(a, b, c, n);
    any_side<<<dim3(4, 4), 256, 2048>>>((double *)a, (double *)c, 64, 16);
    swizzled_vectors<<<1, 256>>>((float4 *)a, (float4 *)c);
    across_lines<<<1, 256>>>(a, c);
    interleaved_sum<<<1, 256>>>((short *)a, (int *)c);
    in_struct<<<2, 64>>>(Matrix{64, 64, c});
    return cudaDeviceSynchronize() != cudaSuccess;
}
