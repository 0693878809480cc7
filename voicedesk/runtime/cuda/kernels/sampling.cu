// Softmax, sorting and nucleus sampling, so that a chain of draws needs no trip to the host.
#include "ranking.cuh"

// A warp finds one candidate's place by counting those ahead of it. Of equals, the lower id goes first.
// That is more work than a sort, but it spreads over the whole card and needs no barrier.
KERNEL rank(Floats logits, Rows rows, Ranking ranking) {
  await_inputs();
  const int row = blockIdx.y, id = (blockIdx.x * blockDim.x + threadIdx.x) / WARP, lane = threadIdx.x % WARP;
  if (row >= rows.count() || id >= ranking.count) return;
  const float own = logits[row][id];
  float top = LOWEST, ahead = 0, mass = 0, total = 0;
#pragma unroll 8
  for (int other = lane; other < ranking.count; other += WARP) top = fmaxf(top, logits[row][other]);
  top = warp_max(top);
#pragma unroll 8
  for (int other = lane; other < ranking.count; other += WARP) {
    const float logit = logits[row][other], weight = __expf(logit - top);
    total += weight;
    if (logit > own || (logit == own && other <= id)) ahead += other != id, mass += weight;
  }
  const int place = row * ranking.count + int(warp_sum(ahead));
  const float cumulative = warp_sum(mass) / warp_sum(total);
  if (lane == 0) ranking.ids[place] = id, ranking.cumulative[place] = cumulative;
}

struct Sampler {
  float top_p;
  int top_k;
  int strict;  // whether the candidate that carries the sum past `top_p` is left out

  // A block returns the id that `draw`, a uniform number below 1, picks.
  __device__ int pick(const Ranking& ranking, float draw) const {
    const int considered = min(top_k, ranking.count);
    const auto count_below = [&](float limit) {
      float count = 0;
      for (int i = threadIdx.x; i < considered; i += blockDim.x) count += ranking.cumulative[i] < limit;
      return int(block_sum(count));
    };
    const int within = count_below(top_p), kept = min(strict ? max(within, 1) : within + 1, considered);
    return ranking.ids[min(count_below(draw * ranking.cumulative[kept - 1]), kept - 1)];
  }
};

// One block samples `*id` for one row, unless it is known already, that is, not negative.
// An id that is among `recent` is sampled once more, by `again` with the second draw.
// If any logit was not a number, the id stays negative.
KERNEL sample(Ranking ranking, Sampler sampler, Sampler again, const float* draws, const int* recent,
              int recent_count, int* id) {
  await_inputs();
  if (*id >= 0 || !(ranking.cumulative[0] > 0)) return;
  int picked = sampler.pick(ranking, draws[0]);
  bool is_recent = false;
  for (int i = 0; i < recent_count; i++) is_recent |= recent[i] == picked;
  if (is_recent) picked = again.pick(ranking, draws[1]);
  if (threadIdx.x == 0) *id = picked;
}
