#pragma once

#include <cstdint>

namespace bayesleaps::kernels {

class CurveTable;

// Functions of a positive x as cubic pieces. The leading bits of x number its piece, and the cubic
// is in x less the piece's left end. A piece holds four coefficients for each output, and is all
// zero until its first use.
struct Curves {
  CurveTable* table;
  int dropped_bits;
  int piece_bytes_log2;
  double lowest;
  double highest;
};

void fill_piece(CurveTable* table, std::int64_t address);

}  // namespace bayesleaps::kernels
