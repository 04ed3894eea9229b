extern "C" int cudaMalloc(void **, unsigned long), cudaFree(void *), printf(const char *, ...);
struct Buffer {
    void *data;
    Buffer(int count) { cudaMalloc(&data, count * sizeof(float)); }
    virtual ~Buffer() { cudaFree(data); }
};
int run(int n) {
    Buffer buffer(n);
    int sizes[4] = {1, 2}, total = 0;
    for (int i = 0; i < n; ++i) total += sizes[i & 3];
    switch (total) { case 1 ... 3: return 1; case 7: printf("%f\n", 0.5); }
    return n > 4 ? total : -total;
}
