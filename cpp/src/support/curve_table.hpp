#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "kernels/curves.hpp"

namespace bayesleaps::kernels {

// Numbered smooth functions, each interpolated piece by piece on first use. With b bits a piece is
// at most x / 2^b wide, and the error is about its width^4 / 3072 times the fourth derivative.
// One thread uses a table. Its values do not depend on the order of use.
class CurveTable {
 public:
  using Values = std::array<double, 3>;
  using Function = std::function<Values(int curve, double x)>;

  // Arguments are clamped to [lowest, highest], and the function is called up to a piece beyond.
  CurveTable(Function function, int outputs, double lowest, double highest, int bits);
  CurveTable(const CurveTable&) = delete;
  CurveTable& operator=(const CurveTable&) = delete;
  ~CurveTable() = default;

  [[nodiscard]] const Curves& curves() const { return curves_; }
  // The address that a piece numbered 0 would have.
  std::int64_t origin(int curve) {
    return curve < static_cast<int>(origins_.size()) && origins_[curve] != 0 ? origins_[curve]
                                                                             : allocate(curve);
  }
  // The first output, for one argument.
  double value(int curve, double x);
  void fill(std::int64_t address);

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }  // NOLINT(*-no-malloc)
  };
  struct Storage {
    int curve;
    std::unique_ptr<void, Free> memory;
  };

  [[nodiscard]] std::int64_t piece_of(double x) const;
  [[nodiscard]] double left_end(std::int64_t piece) const;
  std::int64_t allocate(int curve);

  Function function_;
  int outputs_;
  Curves curves_;
  std::vector<std::int64_t> origins_;
  std::map<std::int64_t, Storage, std::greater<>> storage_by_address_;
};

}  // namespace bayesleaps::kernels
