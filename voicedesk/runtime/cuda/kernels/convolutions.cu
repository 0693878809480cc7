// Causal convolutions along time. A full one is a product of many rows whose operand has several taps.
#include "matrix.cuh"

// Appends a signal to a convolution's operand. With `alpha`, it first becomes u + sin²(u), for u = alpha * x.
// `gain` evens out the channels, in place of the factor for each row that other operands have.
KERNEL stage_signal(Floats x, const float* alpha, const float* gain, Rows rows, Operand operand) {
  await_inputs();
  const int index = blockIdx.x * blockDim.x + threadIdx.x, row = index / operand.width,
            channel = index % operand.width;
  if (row >= rows.count()) return;
  float value = 0;
  if (channel < x.width) {
    value = x[row][channel];
    if (alpha) {
      const float u = alpha[channel] * value, sine = sinf(u);
      value = u + sine * sine;
    }
    if (gain) value *= gain[channel];
  }
  operand.at(rows, row)[channel] = to_half(value);
}

// A depthwise convolution and then a layer norm, one row a block. `taps` is [channels, operand.taps].
KERNEL depthwise_and_norm(Operand operand, const float* taps, const float* bias, const float* norm_gain,
                          const float* norm_bias, float epsilon, Rows rows, Floats out) {
  await_inputs();
  const int row = blockIdx.x;
  if (row >= rows.count()) return;
  float *y = out[row], sum = 0, squares = 0;
  for (int channel = threadIdx.x; channel < out.width; channel += blockDim.x) {
    float value = bias[channel];
    for (int tap = 0; tap < operand.taps; tap++)
      value += taps[channel * operand.taps + tap] *
               to_float(operand.at(rows, row, operand.taps - 1 - tap)[channel]);
    sum += y[channel] = value;
  }
  const float mean = block_sum(sum) / out.width;
  for (int channel = threadIdx.x; channel < out.width; channel += blockDim.x)
    squares += (y[channel] - mean) * (y[channel] - mean);
  const float factor = rsqrtf(block_sum(squares) / out.width + epsilon);
  for (int channel = threadIdx.x; channel < out.width; channel += blockDim.x)
    y[channel] = (y[channel] - mean) * factor * norm_gain[channel] + norm_bias[channel];
}
