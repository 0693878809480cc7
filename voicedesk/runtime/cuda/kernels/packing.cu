// Reading matrices in the forms in which they are installed: to pack them, or to look rows up.
#include "matrix.cuh"

struct Installed {
  const unsigned char* codes;
  const float *scales, *offsets;
  int outputs, inputs, bits, block;

  // Returns the code as an unsigned number, whose zero is in the middle of its range.
  __device__ unsigned code(int output, int input) const {
    if (!block) return codes[size_t(input) * outputs + output] ^ 128;
    const size_t index = size_t(output) * inputs + input;
    return bits == 8 ? codes[index] : codes[index / 2] >> 4 * (index % 2) & 15;
  }
  __device__ float scale(int output, int input) const {
    return scales[block ? size_t(output) * (inputs / block) + input / block : output];
  }
  __device__ float offset(int output, int input) const {
    return offsets ? offsets[size_t(input / block) * outputs + output] : 0;
  }
  __device__ float weight(int output, int input) const {
    if (bits == 32) return ((const float*)codes)[size_t(input) * outputs + output];
    return (int(code(output, input)) - (1 << (bits - 1))) * scale(output, input) + offset(output, input);
  }
  // Returns the largest of the numbers that are stored as halves for the weight at this place.
  __device__ float magnitude(int output, int input) const {
    if (bits == 32) return fabsf(weight(output, input));
    return fmaxf(fabsf(scale(output, input)), fabsf(offset(output, input)));
  }
};

// Packs one tile a block, with 256 threads. The source holds `gridDim.y` matrices, one below the other, and
// `targets` has an address for each. `order` names the source's output for each of ours, or -1 for padding.
KERNEL pack(Installed source, const int* order, Layout layout, char* const* targets) {
  __shared__ float peaks[TILE];
  __shared__ int outputs[TILE];
  await_inputs();
  char* data = targets[blockIdx.y];
  const int tile = blockIdx.x;
  {
    const int row = threadIdx.x / 16, named = order[tile * TILE + row];
    const int output = named < 0 ? -1 : named + blockIdx.y * (source.outputs / gridDim.y);
    const int stride = source.bits == 32 ? 1 : source.block ? source.block : source.inputs;
    float peak = 1e-30f;
    for (int input = threadIdx.x % 16 * stride; output >= 0 && input < source.inputs; input += 16 * stride)
      peak = fmaxf(peak, source.magnitude(output, input));
    peak = warp_max(peak, 16);
    if (threadIdx.x % 16 == 0) peaks[row] = peak, outputs[row] = output;
  }
  __syncthreads();
  const auto exists = [&](int row, int input) { return outputs[row] >= 0 && input < source.inputs; };
  if (threadIdx.x < 8) layout.peaks(data, tile)[threadIdx.x] = {peaks[threadIdx.x], peaks[threadIdx.x + 8]};

  for (int i = threadIdx.x; i < layout.blocks * layout.terms * 8; i += blockDim.x) {
    const int input = i / 8 / layout.terms << layout.block_shift;
    const auto term = [&](int row) {
      if (!exists(row, input)) return 0.f;
      const bool is_offset = i / 8 % layout.terms;
      return (is_offset ? source.offset(outputs[row], input) : source.scale(outputs[row], input)) /
             peaks[row];
    };
    layout.scales(data, tile)[i] = to_halves(term(i % 8), term(i % 8 + 8));
  }

  const auto code = [&](int row, int input) -> unsigned {
    if (!exists(row, input)) return 0;  // it meets only zeros, or its result is dropped
    if (source.bits == 32) return to_half(source.weight(outputs[row], input) / peaks[row]);
    return source.code(outputs[row], input);
  };
  const int loads = layout.bits / 4, pairs_a_word = 16 / layout.bits;
  for (int i = threadIdx.x; i < layout.steps * loads * WARP * 4; i += blockDim.x) {
    const int lane = i / 4 % WARP, load = i / 4 / WARP, word = load % loads * 4 + i % 4;
    unsigned bits = 0;
    for (int place = 0; place < pairs_a_word; place++) {
      const int pair = word * pairs_a_word + place, row = lane / 4 + pair % 2 * 8;
      const int input = load / loads * STEP + lane % 4 * 16 + pair / 2 * 2;
      bits |= (code(row, input) | code(row, input + 1) << 16) << place * layout.bits;
    }
    ((unsigned*)layout.codes(data, tile))[i] = bits;
  }
}

// Looks up a row of the table for each id, and adds `addend` if there is one. A negative id gives zeros.
KERNEL embed(Installed table, const int* ids, int id_stride, Floats addend, Rows rows, Floats out) {
  await_inputs();
  const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows.count() || column >= out.width) return;
  const int id = ids[row * id_stride];
  out[row][column] = (id < 0 ? 0 : table.weight(id, column)) + (addend.values ? addend[row][column] : 0);
}
