// Gated DeltaNet: each head keeps a key-to-value matrix, which every row decays and corrects.
#include "common.cuh"

constexpr int DELTA_SIZE = 128;  // the largest key or value; smaller ones are padded with zeros
constexpr int DELTA_THREADS = 4 * DELTA_SIZE;

struct DeltaNet {
  const float4* taps;  // of the convolution, for each channel of the queries, keys and values
  const float *decay_bias, *decay_scale, *gain;
  float4* memory;  // [value_heads, DELTA_SIZE / 16, DELTA_THREADS]
  float4* recent;  // [value_heads, DELTA_THREADS]: heads that share a key each keep its last inputs
  int key_heads, key_size, value_heads, value_size;
  float epsilon;
};

// A block takes one value head through all the rows, and holds its matrix in registers meanwhile.
// `x` is the queries, keys, values, gates, decays and betas, side by side.
KERNEL __launch_bounds__(DELTA_THREADS) delta_net(DeltaNet net, Floats x, Rows rows, Floats out) {
  enum { QUERY, KEY, VALUE, GATE };
  __shared__ float4 inputs[4][DELTA_SIZE / 4];
  const int head = blockIdx.x, key_head = head / (net.value_heads / net.key_heads);
  const int key_width = net.key_heads * net.key_size, value_width = net.value_heads * net.value_size;

  // In reading a row, each thread has one channel of the query, the key, the value or the gate.
  const int kind = threadIdx.x / DELTA_SIZE, channel = threadIdx.x % DELTA_SIZE;
  const bool reads = channel < (kind < VALUE ? net.key_size : net.value_size),
             convolves = reads && kind != GATE;
  const int source =
      channel + (kind < VALUE ? kind * key_width + key_head * net.key_size
                              : 2 * key_width + (kind - VALUE) * value_width + head * net.value_size);
  const float4 taps = convolves ? net.taps[source] : float4{};
  float4 recent = net.recent[head * DELTA_THREADS + threadIdx.x];

  // In the matrix, four neighbouring threads share a value's column, and take its keys in fours by turns.
  const int column = threadIdx.x / 4, quarter = threadIdx.x % 4;
  float4* stored = net.memory + head * (DELTA_SIZE / 16) * DELTA_THREADS + threadIdx.x;
  float4 memory[DELTA_SIZE / 16];
#pragma unroll
  for (int i = 0; i < DELTA_SIZE / 16; i++) memory[i] = stored[i * DELTA_THREADS];
  const float gain = column < net.value_size ? net.gain[column] : 0;
  const float decay_bias = net.decay_bias[head], decay_scale = net.decay_scale[head];
  const int count = rows.count();
  const auto dot = [](float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; };
  await_inputs();

  for (int row = 0; row < count; row++) {
    const float* rates = x[row] + 2 * key_width + 2 * value_width + head;
    const float step = rates[0] + decay_bias, beta = sigmoid(rates[net.value_heads]);
    recent = {recent.y, recent.z, recent.w, reads ? x[row][source] : 0};
    const float decay = expf(decay_scale * (fmaxf(step, 0) + log1pf(expf(-fabsf(step)))));
    ((float*)inputs)[threadIdx.x] = silu(convolves ? dot(taps, recent) : recent.w);
    __syncthreads();

    float recalled = 0, key_squares = 0, query_squares = 0;
#pragma unroll
    for (int i = 0; i < DELTA_SIZE / 16; i++) {
      const float4 key = inputs[KEY][4 * i + quarter], query = inputs[QUERY][4 * i + quarter];
      recalled += dot(memory[i], key), key_squares += dot(key, key), query_squares += dot(query, query);
    }
    const float key_norm = rsqrtf(warp_sum(key_squares, 4) + 1e-6f);
    const float query_norm = rsqrtf((warp_sum(query_squares, 4) + 1e-6f) * net.key_size);
    const float value = ((float*)inputs[VALUE])[column], gate = ((float*)inputs[GATE])[column];
    const float change = beta * (value - warp_sum(recalled, 4) * decay * key_norm) * key_norm;
    float y = 0;
#pragma unroll
    for (int i = 0; i < DELTA_SIZE / 16; i++) {
      const float4 key = inputs[KEY][4 * i + quarter], m = memory[i];
      memory[i] = {m.x * decay + key.x * change, m.y * decay + key.y * change, m.z * decay + key.z * change,
                   m.w * decay + key.w * change};
      y += dot(memory[i], inputs[QUERY][4 * i + quarter]);
    }
    y = warp_sum(y, 4) * query_norm;
    const float factor = rsqrtf(block_sum(quarter ? 0 : y * y) / net.value_size + net.epsilon);
    if (quarter == 0 && column < net.value_size)
      out[row][head * net.value_size + column] = y * factor * gain * gate;
  }

  net.recent[head * DELTA_THREADS + threadIdx.x] = recent;
#pragma unroll
  for (int i = 0; i < DELTA_SIZE / 16; i++) stored[i * DELTA_THREADS] = memory[i];
}
