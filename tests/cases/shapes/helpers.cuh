#pragma once
__device__ inline float from_header(float x) { return x * 3.0f; }
