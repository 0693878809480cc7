// Candidates in falling order of probability, as `rank` leaves them for sampling and for routing to experts.
#pragma once
#include "common.cuh"

struct Ranking {
  int* ids;           // [rows, count]
  float* cumulative;  // the probability of each together with all before it
  int count;
};
