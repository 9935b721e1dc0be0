#include "support/curve_table.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstring>
#include <new>
#include <utility>

namespace bayesleaps::kernels {
namespace {

constexpr int kMantissaBits = 52;
// A piece has room for 1, 2 or 4 cubics, so that its size is a power of two.
constexpr int kLog2BytesOfCubic = 5;
static_assert(1 << kLog2BytesOfCubic == 4 * sizeof(double));
// Chebyshev nodes on [0, 1].
constexpr std::array<double, 4> kNodes = {0.03806023374435663, 0.3086582838174551,
                                          0.6913417161825449, 0.9619397662556434};
// Marks a filled piece whose constant would be too near zero to tell.
constexpr double kLeastConstant = 1e-100;

double* piece_at(std::int64_t address) {
  return reinterpret_cast<double*>(address);  // NOLINT(*-no-int-to-ptr)
}

}  // namespace

CurveTable::CurveTable(Function function, int outputs, double lowest, double highest, int bits)
    : function_(std::move(function)),
      outputs_(outputs),
      curves_{this, kMantissaBits - bits, kLog2BytesOfCubic + outputs - 1, lowest, highest} {
  assert(outputs >= 1 && outputs <= static_cast<int>(Values().size()));
  assert(lowest > 0 && lowest <= highest);
  // Lookup finds a piece's address by one shift to the right.
  assert(curves_.dropped_bits >= curves_.piece_bytes_log2);
}

std::int64_t CurveTable::piece_of(double x) const {
  std::int64_t bits = 0;
  std::memcpy(&bits, &x, sizeof x);
  return bits >> curves_.dropped_bits;
}

double CurveTable::left_end(std::int64_t piece) const {
  const std::int64_t bits = piece << curves_.dropped_bits;
  double x = 0;
  std::memcpy(&x, &bits, sizeof x);
  return x;
}

std::int64_t CurveTable::allocate(int curve) {
  const std::int64_t bytes = std::int64_t{1} << curves_.piece_bytes_log2;
  const std::int64_t first = piece_of(curves_.lowest);
  // calloc leaves the pages of pieces that are never used untouched. One more piece aligns them.
  void* memory = std::calloc(piece_of(curves_.highest) - first + 2, bytes);  // NOLINT(*-no-malloc)
  if (memory == nullptr) throw std::bad_alloc();
  const auto address = reinterpret_cast<std::int64_t>(memory);
  storage_by_address_.emplace(address, Storage{curve, std::unique_ptr<void, Free>(memory)});
  origins_.resize(std::max<std::size_t>(origins_.size(), curve + 1));
  return origins_[curve] = ((address + bytes - 1) & -bytes) - (first * bytes);
}

void CurveTable::fill(std::int64_t address) {
  if (*piece_at(address) != 0) return;
  const int curve = storage_by_address_.lower_bound(address)->second.curve;
  const std::int64_t piece = (address - origins_[curve]) >> curves_.piece_bytes_log2;
  const double left = left_end(piece);
  const double width = left_end(piece + 1) - left;
  std::array<double, 4> nodes{};
  std::array<Values, 4> values{};
  for (int i = 0; i < 4; ++i) {
    nodes[i] = kNodes[i] * width;
    values[i] = function_(curve, left + nodes[i]);
  }
  double* cubic = piece_at(address);
  for (int output = 0; output < outputs_; ++output, cubic += 4) {
    // Divided differences, then Newton's form multiplied out.
    for (int i = 0; i < 4; ++i) cubic[i] = values[i][output];
    for (int order = 1; order < 4; ++order) {
      for (int i = 3; i >= order; --i) {
        cubic[i] = (cubic[i] - cubic[i - 1]) / (nodes[i] - nodes[i - order]);
      }
    }
    for (int node = 2; node >= 0; --node) {
      for (int i = node; i < 3; ++i) cubic[i] -= nodes[node] * cubic[i + 1];
    }
  }
  if (std::abs(*piece_at(address)) < kLeastConstant) *piece_at(address) = kLeastConstant;
}

double CurveTable::value(int curve, double x) {
  x = x > curves_.lowest ? std::min(x, curves_.highest) : curves_.lowest;
  const std::int64_t piece = piece_of(x);
  const std::int64_t address = origin(curve) + (piece << curves_.piece_bytes_log2);
  fill(address);
  const double* cubic = piece_at(address);
  const double t = x - left_end(piece);
  return (((((cubic[3] * t) + cubic[2]) * t) + cubic[1]) * t) + cubic[0];
}

void fill_piece(CurveTable* table, std::int64_t address) { table->fill(address); }

}  // namespace bayesleaps::kernels
