// Causal attention over a cache of halves, with grouped queries.
#include "common.cuh"

constexpr int MAX_HEAD_SIZE = 256, MAX_ATTENDING_THREADS = 1024;

struct Cache {
  Half *keys, *values;  // each [kv_heads, capacity, size]
  int heads, kv_heads, size, capacity;
  unsigned ring_mask;  // all ones, unless the cache is a ring
  int window;          // how many positions a query sees, its own included

  __device__ size_t at(int kv_head, int position) const {
    return (size_t(kv_head) * capacity + (position & ring_mask)) * size;
  }
};

struct Rotary {
  const float* frequencies;
  int pairs;
  int interleaved;  // whether a pair is two neighbours, and not one channel from each half
  int coarse;       // whether sines are rounded to bfloat16

  // Returns one channel of the head, rotated for the position.
  __device__ float apply(const float* head, int channel, int position) const {
    if (channel >= 2 * pairs) return head[channel];
    const bool is_second = interleaved ? channel % 2 : channel >= pairs;
    const int distance = interleaved ? 1 : pairs;
    float sine, cosine;
    sincosf(position * frequencies[interleaved ? channel / 2 : channel % pairs], &sine, &cosine);
    const float partner = is_second ? head[channel - distance] : -head[channel + distance];
    return head[channel] * rounded(cosine) + partner * rounded(sine);
  }
  __device__ float rounded(float x) const {
    const unsigned bits = __float_as_uint(x);
    return coarse ? __uint_as_float((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000) : x;
  }
};

struct HeadNorms {
  const float *query_gain, *key_gain;  // or null
  float epsilon;
};

// Normalises and rotates the queries in place, and puts the keys and values in the cache.
// A block takes one head of one row, first the queries' and then the keys', with a thread for each channel.
KERNEL append(Floats queries, Floats keys, Floats values, HeadNorms norms, Rotary rotary, Rows rows,
              Cache cache) {
  __shared__ float head[MAX_HEAD_SIZE];
  await_inputs();
  const int row = blockIdx.y, channel = threadIdx.x, position = rows.first() + row;
  if (row >= rows.count()) return;
  const bool is_query = blockIdx.x < cache.heads, exists = channel < cache.size;
  const int index = is_query ? blockIdx.x : blockIdx.x - cache.heads, column = index * cache.size + channel;
  float x = exists ? (is_query ? queries : keys)[row][column] : 0;
  const float value = exists && !is_query ? values[row][column] : 0;
  if (const float* gain = is_query ? norms.query_gain : norms.key_gain)
    x *= (exists ? gain[channel] : 0) * rsqrtf(block_sum(x * x) / cache.size + norms.epsilon);
  head[channel] = x;
  __syncthreads();
  if (!exists) return;
  x = rotary.apply(head, channel, position);
  if (is_query) {
    queries[row][column] = x * rsqrtf(cache.size);
  } else {
    cache.keys[cache.at(index, position) + channel] = to_half(x);
    cache.values[cache.at(index, position) + channel] = to_half(value);
  }
}

// A block attends for one head of one row. Teams of `lanes` threads share the positions, each thread with 8
// channels, and keep a running softmax. The result is multiplied by the sigmoid of `gates`, if there are any.
KERNEL __launch_bounds__(MAX_ATTENDING_THREADS)
    attend(Floats queries, Floats gates, Rows rows, Cache cache, int lanes, Floats out) {
  constexpr int AT_ONCE = 4;
  await_inputs();
  const int row = blockIdx.y, head = blockIdx.x, kv_head = head / (cache.heads / cache.kv_heads);
  if (row >= rows.count()) return;
  const int team = threadIdx.x / lanes, teams = blockDim.x / lanes, last = rows.first() + row;
  const bool exists = threadIdx.x % lanes * 8 < cache.size;
  const int channel = exists ? threadIdx.x % lanes * 8 : 0;
  float query[8], sums[8] = {}, top = LOWEST, mass = 0;
  for (int i = 0; i < 8; i++) query[i] = exists ? queries[row][head * cache.size + channel + i] : 0;

  for (int base = max(0, last - cache.window + 1); base <= last; base += AT_ONCE * teams) {
    uint4 keys[AT_ONCE], values[AT_ONCE];
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) {
      const size_t at = cache.at(kv_head, min(base + n * teams + team, last)) + channel;
      keys[n] = *(const uint4*)(cache.keys + at), values[n] = *(const uint4*)(cache.values + at);
    }
    float scores[AT_ONCE] = {};
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++)
      for (int i = 0; i < 8; i++) scores[n] += query[i] * to_float(((const Half*)&keys[n])[i]);
    for (int distance = lanes / 2; distance; distance /= 2)
      for (float& score : scores) score += __shfl_xor_sync(ALL_LANES, score, distance);
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) {
      if (base + n * teams + team > last) break;
      const float higher = fmaxf(top, scores[n]), fade = __expf(top - higher),
                  weight = __expf(scores[n] - higher);
      for (int i = 0; i < 8; i++) sums[i] = sums[i] * fade + weight * to_float(((const Half*)&values[n])[i]);
      mass = mass * fade + weight, top = higher;
    }
  }

  float* partial = (float*)dynamic_shared();  // 8 for each thread
  const float fade = __expf(top - block_max(top));
  for (int i = 0; i < 8; i++) partial[threadIdx.x * 8 + i] = sums[i] * fade;
  mass = block_sum(threadIdx.x % lanes ? 0 : mass * fade);  // its barriers also publish `partial`
  if (threadIdx.x >= cache.size) return;
  const int column = head * cache.size + threadIdx.x;
  const float gate = gates.values ? sigmoid(gates[row][column]) : 1;
  float total = 0;
#pragma unroll 8
  for (int other = 0; other < teams; other++) total += partial[other * lanes * 8 + threadIdx.x];
  out[row][column] = total / mass * gate;
}
