// All the inline PTX, and all that differs between generations of cards.
// It stands in for cuda_fp16.h, which would need a toolkit.
#pragma once

using Half = unsigned short;
using Half2 = unsigned;  // two halves, the first in the low bits

__device__ inline Half to_half(float x) {
  Half result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result) : "f"(x));
  return result;
}

__device__ inline float to_float(Half x) {
  float result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(x));
  return result;
}

__device__ inline Half2 subtract(Half2 a, Half2 b) {
  Half2 result;
  asm("sub.f16x2 %0, %1, %2;" : "=r"(result) : "r"(a), "r"(b));
  return result;
}

__device__ inline Half2 multiply_add(Half2 a, Half2 b, Half2 c) {
  Half2 result;
  asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));
  return result;
}

// (bits & mask) | set, in one instruction. The compiler takes two where both are constants.
__device__ inline unsigned mask_and_set(unsigned bits, unsigned mask, unsigned set) {
  unsigned result;
  asm("lop3.b32 %0, %1, %2, %3, 0xea;" : "=r"(result) : "r"(bits), "r"(mask), "r"(set));
  return result;
}

// Loads constant data that is used only once, without pushing anything out of the L1 cache.
__device__ inline uint4 load_once(const uint4* address) {
  uint4 v;
  asm volatile("ld.global.nc.L1::no_allocate.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
               : "l"(address));
  return v;
}

// Loads a word, and its whole line into the L2 cache. A word alone costs nearly as much over the bus.
__device__ inline unsigned load_with_line(const unsigned* address) {
  unsigned word;
  asm volatile("ld.global.nc.L2::128B.u32 %0, [%1];" : "=r"(word) : "l"(address));
  return word;
}

// A warp adds a [16, 16] x [16, 8] product to its sums, on the tensor cores. With g = lane / 4 and
// t = lane % 4, a lane holds `a` for rows g, g + 8, g, g + 8, `b` for column g, and the sums of
// (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1). a[0] and a[1] meet b0; a[2] and a[3] meet b1.
__device__ inline void mma(float4& sums, const Half2* a, Half2 b0, Half2 b1) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
  for (int i = 0; i < 2; i++)
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
        " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
        : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(i ? b1 : b0));
#endif
}

// From Hopper on, a kernel starts before the one ahead of it has ended, and can fetch its weights meanwhile.
// Every thread calls this before it touches anything that another kernel of the same graph writes or reads.
__device__ inline void await_inputs() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
#endif
}

// The shared memory whose size the launch gave.
__device__ inline uint4* dynamic_shared() {
  extern __shared__ uint4 memory[];
  return memory;
}
