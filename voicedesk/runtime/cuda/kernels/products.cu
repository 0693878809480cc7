// Products with packed matrices, for one row and for many.
//
// Activations become halves, scaled so that a row's largest is near the top of their range. So an outlier
// neither overflows nor costs its neighbours their precision. Sums are floats, added in a fixed order.
#include "matrix.cuh"

constexpr int ONE_WARPS = 8;
constexpr int MANY_TILES = 4, MANY_SLICES = 4, MANY_ROWS = 8 * MANY_SLICES;

enum Activation { NONE, GELU, TANH };

struct Matrix {
  char* data;
  char* const* experts;  // in place of `data`: each expert's address, on the card or in the host's memory
  const float2* bias;    // in the order of the peaks, or null
  Layout layout;
  int gated_tiles;  // the first tiles give silu(output g) * output (g + 8), and so only 8 results each
};

struct Input {
  Floats x;
  const float* gain;  // if not null, x goes through an RMS norm
  float epsilon;
  int rotated;  // whether each 64 channels are then multiplied by the Hadamard matrix
};

struct Output {
  Floats y;
  int activation, adds;
};

// For each expert, the choices that fell on it. Choice c is the (c % chosen)th of row c / chosen.
struct Groups {
  const int *counts, *members;
  int capacity;
  int choices_a_row;  // of the operand
};

// Multiplies the 64 values that 16 lanes hold by Sylvester's orthonormal matrix.
__device__ inline float4 hadamard(float4 v) {
  const float a = v.x + v.y, b = v.x - v.y, c = v.z + v.w, d = v.z - v.w;
  float values[4] = {a + c, b + d, a - c, b - d};
  for (int distance = 1; distance < 16; distance *= 2)
    for (float& value : values)
      value = __shfl_xor_sync(ALL_LANES, value, distance) + (threadIdx.x & distance ? -value : value);
  return {values[0] / 8, values[1] / 8, values[2] / 8, values[3] / 8};
}

// A block writes one row of the input as `width` halves. Returns the factor that restores their scale.
__device__ inline float stage_row(const Input& input, int row, Half* staged, int width) {
  const float4 *x = (const float4*)input.x[row], *gain = (const float4*)input.gain;
  const int present = input.x.width / 4;
  const auto gained = [&](float4 v, int i) {
    const float4 g = gain ? gain[i] : float4{1, 1, 1, 1};
    return float4{v.x * g.x, v.y * g.y, v.z * g.z, v.w * g.w};
  };
  float squares = 0, peak = 1e-30f;
#pragma unroll 4
  for (int i = threadIdx.x; i < present; i += blockDim.x) {
    const float4 raw = x[i], v = gained(raw, i);
    squares += raw.x * raw.x + raw.y * raw.y + raw.z * raw.z + raw.w * raw.w;
    peak = fmaxf(fmaxf(peak, fmaxf(fabsf(v.x), fabsf(v.y))), fmaxf(fabsf(v.z), fabsf(v.w)));
  }
  const SumAndMax all = block_reduce(squares, peak);
  const float scale = 4096 / all.max;  // the rotation can make a value 8 times as large
#pragma unroll 4
  for (int base = 0; base < width / 4; base += blockDim.x) {
    const int i = base + threadIdx.x;
    float4 v = i < present ? gained(x[i], i) : float4{};
    if (input.rotated) v = hadamard(v);
    if (i < width / 4)
      ((uint2*)staged)[i] = {to_halves(v.x * scale, v.y * scale), to_halves(v.z * scale, v.w * scale)};
  }
  return (gain ? rsqrtf(all.sum / input.x.width + input.epsilon) : 1) / scale;
}

// A warp's way through every `stride`th step of one tile. It keeps DEPTH steps on their way from memory.
template <int BITS, int DEPTH>
struct TileReader {
  struct Step {
    uint4 codes[BITS / 4];
    Half2 scale, offset;
  };
  const Layout& layout;
  const uint4* codes;
  const Half2* scales;
  int first, stride, end;
  float2 peaks = {};
  Step ahead[DEPTH];

  __device__ TileReader(const Layout& layout, char* data, int tile, int first, int stride)
      : layout(layout), first(first), stride(stride), end(tile < layout.tiles ? layout.steps : 0) {
    const int lane = threadIdx.x % WARP;
    codes = layout.codes(data, tile) + lane;
    scales = layout.scales(data, tile) + lane / 4;
#pragma unroll
    for (int i = 0; i < DEPTH; i++) fetch(ahead[i], first + i * stride);
    if (end) peaks = layout.peaks(data, tile)[lane / 4];
  }

  __device__ void fetch(Step& into, int step) const {
    if (step >= end) return;
#pragma unroll
    for (int i = 0; i < BITS / 4; i++) into.codes[i] = load_once(codes + (step * (BITS / 4) + i) * WARP);
    if (BITS == 16) return;
    const int block = (step * STEP + threadIdx.x % 4 * 16) >> layout.block_shift;
    const Half2* terms = scales + block * layout.terms * 8;
    into.scale = load_with_line(terms);
    into.offset = layout.terms > 1 ? __ldg(terms + 8) : 0;
  }

  __device__ static void unpack(const Step& step, Half2* weights) {
    // A code in the low bits of the half 1024 makes the half 1024 + code, exactly.
    constexpr Half2 BOTH = 0x10001, BIASED = 0x6400 * BOTH, ZERO = BIASED + (BOTH << (BITS - 1));
#pragma unroll
    for (int pair = 0; pair < PAIRS; pair++) {
      const unsigned word = ((const unsigned*)step.codes)[pair / (16 / BITS)];
      const unsigned bits = word >> pair % (16 / BITS) * BITS, own = pair % 2 ? 0x3232 : 0x1010;
      const Half2 code = subtract(mask_and_set(bits, ((1u << BITS) - 1) * BOTH, BIASED), ZERO);
      const Half2 scale = __byte_perm(step.scale, 0, own), offset = __byte_perm(step.offset, 0, own);
      weights[pair] = BITS == 16 ? word : multiply_add(code, scale, offset);
    }
  }

  // Calls `use(step, weights)` for each step.
  template <class Use>
  __device__ void each(Use use) {
    for (int base = first; base < end; base += DEPTH * stride) {
#pragma unroll
      for (int i = 0; i < DEPTH; i++) {
        const int step = base + i * stride;
        if (step >= end) break;
        Half2 weights[PAIRS];
        unpack(ahead[i], weights);
        fetch(ahead[i], step + DEPTH * stride);
        use(step, weights);
      }
    }
  }
};

// Adds one step's product. `inputs` is the start of that step in this lane's row.
__device__ inline void multiply_step(float4& sums, const Half2* weights, const Half* inputs) {
  const uint4* own = (const uint4*)inputs + threadIdx.x % 4 * 2;
  const uint4 low = own[0], high = own[1];
  mma(sums, weights, low.x, low.y);
  mma(sums, weights + 4, low.z, low.w);
  mma(sums, weights + 8, high.x, high.y);
  mma(sums, weights + 12, high.z, high.w);
}

// Stores the results for the outputs g and g + 8 of a tile.
__device__ inline void finish(const Matrix& matrix, const Output& output, int row, int tile, int g,
                              float2 sums) {
  const auto store = [&](int column, float y) {
    if (column >= output.y.width) return;
    if (output.activation == GELU) y *= (1 + erff(y * 0.70710678f)) / 2;
    if (output.activation == TANH) y = tanhf(y);
    if (output.adds) atomicAdd(output.y[row] + column, y);  // the only addend, but this waits for no load
    else output.y[row][column] = y;
  };
  const float2 bias = matrix.bias ? matrix.bias[tile * 8 + g] : float2{};
  const float low = sums.x + bias.x, high = sums.y + bias.y;
  if (tile < matrix.gated_tiles) return store(tile * 8 + g, silu(low) * high);
  const int column = tile * TILE - matrix.gated_tiles * 8 + g;
  store(column, low);
  store(column + 8, high);
}

// One row, which every block stages for itself. Each tile is split among `slices` warps.
// With experts, blockIdx.y counts the row's choices, and names the row of the input and the output.
template <int BITS>
__device__ void one_row(const Matrix& matrix, const Input& input, const Output& output, const int* chosen,
                        int slices) {
  __shared__ float2 partial[ONE_WARPS][8];
  const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, tiles = ONE_WARPS / slices;
  if (chosen) await_inputs();
  char* data = chosen ? matrix.experts[chosen[blockIdx.y]] : matrix.data;
  TileReader<BITS, 32 / BITS> reader(matrix.layout, data, blockIdx.x * tiles + warp / slices, warp % slices,
                                     slices);
  if (!chosen) await_inputs();

  Half* staged = (Half*)dynamic_shared();
  const float factor = stage_row(input, blockIdx.y, staged, matrix.layout.steps * STEP);
  __syncthreads();
  float4 sums = {};
  reader.each([&](int step, const Half2* weights) { multiply_step(sums, weights, staged + step * STEP); });
  if (lane % 4 == 0) partial[warp][lane / 4] = {sums.x * reader.peaks.x, sums.z * reader.peaks.y};
  __syncthreads();

  const int own = threadIdx.x / 8, g = threadIdx.x % 8, tile = blockIdx.x * tiles + own;
  if (own >= tiles || tile >= matrix.layout.tiles) return;
  float2 total = {};
  for (int slice = 0; slice < slices; slice++) {
    total.x += partial[own * slices + slice][g].x * factor;
    total.y += partial[own * slices + slice][g].y * factor;
  }
  finish(matrix, output, blockIdx.y, tile, g, total);
}

// Many rows. A block takes MANY_ROWS of them through MANY_TILES tiles, each split among MANY_SLICES warps.
// With experts, blockIdx.z is the expert, and its rows are its group.
template <int BITS>
__device__ void many_rows(const Matrix& matrix, const Operand& operand, const Output& output,
                          const Rows& rows, const Groups& groups) {
  __shared__ float4 partial[MANY_TILES][MANY_SLICES][MANY_ROWS / 8][WARP];
  const int warp = threadIdx.x / WARP, lane = threadIdx.x % WARP, g = lane / 4;
  const int own = warp / MANY_SLICES, slice = warp % MANY_SLICES, tile = blockIdx.x * MANY_TILES + own;
  const int steps_a_tap = operand.width / STEP;
  await_inputs();
  const int count = groups.counts ? groups.counts[blockIdx.z] : rows.count();
  const auto output_row = [&](int i) {
    return groups.counts ? groups.members[blockIdx.z * groups.capacity + i] : i;
  };

  for (int first = blockIdx.y * MANY_ROWS; first < count; first += gridDim.y * MANY_ROWS) {
    char* data = groups.counts ? matrix.experts[blockIdx.z] : matrix.data;
    TileReader<BITS, BITS == 4 ? 4 : 2> reader(matrix.layout, data, tile, slice, MANY_SLICES);
    int sources[MANY_ROWS / 8];
    float4 sums[MANY_ROWS / 8] = {};
#pragma unroll
    for (int i = 0; i < MANY_ROWS / 8; i++)
      sources[i] = output_row(min(first + 8 * i + g, count - 1)) / groups.choices_a_row;
    const bool is_few = count - first <= 8;
    reader.each([&](int step, const Half2* weights) {
      const int tap = operand.taps > 1 ? step / steps_a_tap : 0, column = (step - tap * steps_a_tap) * STEP;
      const int lag = (operand.taps - 1 - tap) * operand.dilation;
      if (is_few) return multiply_step(sums[0], weights, operand.at(rows, sources[0], lag) + column);
#pragma unroll
      for (int i = 0; i < MANY_ROWS / 8; i++)
        multiply_step(sums[i], weights, operand.at(rows, sources[i], lag) + column);
    });
#pragma unroll
    for (int i = 0; i < MANY_ROWS / 8; i++) partial[own][slice][i][lane] = sums[i];
    __syncthreads();

    // Each warp now finishes 8 of its tile's rows.
    float2 totals[2] = {};
    for (int other = 0; other < MANY_SLICES; other++) {
      const float4 part = partial[own][other][slice][lane];
      totals[0].x += part.x, totals[1].x += part.y, totals[0].y += part.z, totals[1].y += part.w;
    }
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const int index = first + 8 * slice + lane % 4 * 2 + i;
      if (index >= count || tile >= matrix.layout.tiles) break;
      const int row = output_row(index);
      const float factor = operand.factors ? operand.factors[row / groups.choices_a_row] : 1;
      finish(matrix, output, row, tile, g,
             {totals[i].x * reader.peaks.x * factor, totals[i].y * reader.peaks.y * factor});
    }
    __syncthreads();
  }
}

#define PRODUCTS(BITS)                                                                                \
  KERNEL __launch_bounds__(ONE_WARPS * WARP, 2)                                                       \
      multiply_one_##BITS(Matrix matrix, Input input, Output output, const int* chosen, int slices) { \
    one_row<BITS>(matrix, input, output, chosen, slices);                                             \
  }                                                                                                   \
  KERNEL __launch_bounds__(MANY_TILES * MANY_SLICES * WARP)                                           \
      multiply_many_##BITS(Matrix matrix, Operand operand, Output output, Rows rows, Groups groups) { \
    many_rows<BITS>(matrix, operand, output, rows, groups);                                           \
  }

PRODUCTS(4)
PRODUCTS(8)
PRODUCTS(16)

// Makes the operand of a product of many rows, one row a block.
KERNEL stage(Input input, Rows rows, Operand operand) {
  await_inputs();
  if (blockIdx.x >= rows.count()) return;
  const float factor = stage_row(input, blockIdx.x, operand.at(rows, blockIdx.x), operand.width);
  if (threadIdx.x == 0) operand.factors[blockIdx.x] = factor;
}

// An RMS norm whose result is wanted for more than a product, one row a block.
KERNEL rms_norm(Floats x, const float* gain, float epsilon, Rows rows, Floats out) {
  await_inputs();
  const int row = blockIdx.x;
  if (row >= rows.count()) return;
  float squares = 0;
  for (int i = threadIdx.x; i < x.width; i += blockDim.x) squares += x[row][i] * x[row][i];
  const float factor = rsqrtf(block_sum(squares) / x.width + epsilon);
  for (int i = threadIdx.x; i < x.width; i += blockDim.x) out[row][i] = x[row][i] * factor * gain[i];
}
