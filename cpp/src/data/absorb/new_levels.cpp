#include "data/absorb/new_levels.hpp"

#include "data/absorb/levels.hpp"

namespace bayesleaps {

NewLevels::NewLevels(const Absorbed& absorbed, const std::vector<const int*>& codes,
                     std::ptrdiff_t rows)
    : absorbed_(absorbed) {
  require(codes.size() == absorbed.levels.size(),
          "new rows need their levels of each absorbed factor, and of no other");
  if (codes.empty()) return;
  width_ = absorbed.effects.size() / absorbed.weight.size();
  Indices order = index_range(0, length(codes));
  std::sort(order.begin(), order.end(),
            [&](int a, int b) { return absorbed.first_level[a] < absorbed.first_level[b]; });
  for (const int f : order) {
    require(rows == 0 || codes[f] != nullptr, "the levels of new rows are a null pointer");
    Indices own(codes[f], codes[f] + rows);
    for (int& level : own) {
      require(level >= 0 && level < absorbed.levels[f] &&
                  absorbed.weight[absorbed.first_level[f] + level] > 0,
              "a new row has an absorbed level that the fit did not see");
      level += absorbed.first_level[f];
    }
    of_row_.push_back(std::move(own));
  }
  const int* linked = absorbed.component.data();
  for (int f = 1; f < length(of_row_); ++f) {
    for (int earlier = 0; earlier < f; ++earlier, linked += absorbed.weight.size()) {
      for (std::ptrdiff_t row = 0; row < rows; ++row)
        require(
            linked[of_row_[earlier][row]] == linked[of_row_[f][row]],
            "a new row combines absorbed levels that no training rows link, so the sum of their "
            "effects is unknown. Leave out such rows");
    }
  }
  find_leverages();
}

void NewLevels::find_leverages() {
  const Indices& leading = of_row_[0];
  Indices order = index_range(0, length(leading));
  std::sort(order.begin(), order.end(), [&](int a, int b) { return leading[a] < leading[b]; });
  FurtherCoordinates further(absorbed_);
  leverage_.resize(order.size());
  Indices levels(of_row_.size());
  for (const int row : order) {
    for (int f = 0; f < length(levels); ++f) {
      levels[f] = of_row_[f][row];
      // With no root, the levels' effects are taken as independent.
      if (f == 0 || further.size() == 0) leverage_[row] += 1 / absorbed_.weight[levels[f]];
    }
    leverage_[row] += further.of(levels).squaredNorm();
  }
}

}  // namespace bayesleaps
