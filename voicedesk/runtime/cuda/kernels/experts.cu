// What a mixture of experts needs besides its products. A row's choices are the first of its ranking.
#include "ranking.cuh"

// A block lists the choices that fell on one expert, with a thread for each row.
// Their order is left to chance, since no row's result depends on its neighbours.
KERNEL group(Ranking ranking, int chosen, Rows rows, int* counts, int* members) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  await_inputs();
  const int expert = blockIdx.x, row = threadIdx.x;
  int choice = -1;
  for (int i = 0; i < chosen && row < rows.count(); i++)
    if (ranking.ids[row * ranking.count + i] == expert) choice = row * chosen + i;
  if (choice >= 0) members[expert * blockDim.x + atomicAdd(&count, 1)] = choice;
  __syncthreads();
  if (threadIdx.x == 0) counts[expert] = count;
}

// Adds to x the chosen experts' results, weighted by their probabilities, and the gated shared expert's.
KERNEL mix(Ranking ranking, int chosen, Floats routed, Floats shared, Floats gate, Rows rows, Floats x) {
  await_inputs();
  const int row = blockIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows.count() || column >= x.width) return;
  const float* cumulative = ranking.cumulative + row * ranking.count;
  const float rest = x[row][column] + sigmoid(gate[row][0]) * shared[row][column];
  float sum = 0, before = 0;
#pragma unroll 8
  for (int i = 0; i < chosen; i++) {
    sum += (cumulative[i] - before) * routed[row * chosen + i][column];
    before = cumulative[i];
  }
  x[row][column] = rest + sum / before;
}
