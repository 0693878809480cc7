// The layout of a matrix on the card, which `pack` writes and the products read.
//
// A tile is 16 outputs, and a step is 64 inputs of one tile. Within a step, lane 4g + t of a warp holds the
// inputs from 16t to 16t + 15 of the outputs g and g + 8, as the 16 pairs that four `mma`s take. So a warp
// reads whole cache lines, whether from the card or over the bus.
//
// weight = ((code - zero) * scale + offset) * peak. The peak is a float for each output, and keeps the
// scales and offsets within the range of halves. At 16 bits the code is a half: weight = code * peak.
#pragma once
#include "common.cuh"

constexpr int TILE = 16, STEP = 64, PAIRS = 16;

struct Layout {
  int bits, tiles, steps;
  int blocks, block_shift;  // a block is the inputs that share a scale
  int terms;                // for each block: a scale, and perhaps an offset

  // A matrix is its codes, then its scales, then its peaks. These find one tile's part of each.
  __device__ uint4* codes(char* data, int tile) const {
    return (uint4*)data + size_t(tile) * steps * (bits / 4) * WARP;
  }
  __device__ Half2* scales(char* data, int tile) const {
    return (Half2*)codes(data, tiles) + size_t(tile) * blocks * terms * 8;
  }
  __device__ float2* peaks(char* data, int tile) const { return (float2*)scales(data, tiles) + tile * 8; }
};

// The rows that a product multiplies, as halves. Their width is padded to whole steps.
// A convolution's are a ring, which also keeps the rows of earlier runs.
struct Operand {
  Half* values;
  float* factors;  // what each row must be multiplied by, or null for 1
  int width;
  unsigned ring_mask;
  int taps, dilation;

  // Returns the row that lies `lag` before this run's row `row`.
  __device__ Half* at(const Rows& rows, int row, int lag = 0) const {
    return values + size_t(taps > 1 ? (rows.first() + row - lag) & ring_mask : row) * width;
  }
};
