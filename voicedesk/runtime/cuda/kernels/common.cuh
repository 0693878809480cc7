// What all the kernels use. Structures that are arguments are written as tuples in the Python files.
#pragma once
#include "intrinsics.cuh"

#define KERNEL extern "C" __global__ void

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = 0xffffffff;
constexpr float LOWEST = -3e38f;

// The rows of this run. They are read from memory, so that one graph serves every position and length.
struct Rows {
  const int* span;  // the first position, and the number of positions
  int rate;         // rows for each position

  __device__ unsigned first() const { return unsigned(span[0]) * rate; }
  __device__ int count() const { return span[1] * rate; }
};

// Rows of floats, which may be some columns of a wider buffer.
struct Floats {
  float* values;
  int stride, width;

  __device__ float* operator[](int row) const { return values + size_t(row) * stride; }
};

__device__ inline Half2 to_halves(float first, float second) {
  return to_half(first) | Half2(to_half(second)) << 16;
}

__device__ inline float sigmoid(float x) { return 1 / (1 + expf(-x)); }
__device__ inline float silu(float x) { return x * sigmoid(x); }

// Reductions give their result to every thread, and every thread must take part.
// `lanes` is a power of two: each so many neighbours are reduced apart from the rest.
__device__ inline float warp_sum(float x, int lanes = WARP) {
  for (int distance = lanes / 2; distance; distance /= 2) x += __shfl_xor_sync(ALL_LANES, x, distance);
  return x;
}

__device__ inline float warp_max(float x, int lanes = WARP) {
  for (int distance = lanes / 2; distance; distance /= 2)
    x = fmaxf(x, __shfl_xor_sync(ALL_LANES, x, distance));
  return x;
}

struct SumAndMax {
  float sum, max;
};

__device__ inline SumAndMax block_reduce(float addend, float candidate) {
  __shared__ SumAndMax of_warp[WARP];
  const int lane = threadIdx.x % WARP;
  const SumAndMax own = {warp_sum(addend), warp_max(candidate)};
  __syncthreads();  // an earlier reduction may still be reading
  if (lane == 0) of_warp[threadIdx.x / WARP] = own;
  __syncthreads();
  const SumAndMax each = lane < blockDim.x / WARP ? of_warp[lane] : SumAndMax{0, LOWEST};
  return {warp_sum(each.sum), warp_max(each.max)};
}

__device__ inline float block_sum(float x) { return block_reduce(x, 0).sum; }
__device__ inline float block_max(float x) { return block_reduce(0, x).max; }
