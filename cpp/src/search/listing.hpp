#pragma once

// A posterior over all models keeps its best ones at their own weights, and a sample of the rest.

#include <cstdint>
#include <optional>
#include <vector>

#include "search/findings.hpp"

namespace bayesleaps {

// Enough that the best few pages of any table are exact, and few enough to fit again in a moment.
inline constexpr int kListedModels = 2048;

struct DrawnModel {
  ScoredModel model;
  double draws;
};

// Lists the best of `named`. What they leave goes to the other models of `drawn`, in proportion to
// their draws. Without `log_total`, the draws must be independent of the names, and the share of
// them that fall on listed models tells it.
void list_models(std::vector<ScoredModel> named, std::vector<DrawnModel> drawn,
                 std::optional<double> log_total, Findings& out);

// The same for findings that hold every model, best first. The rest are sampled systematically.
// Does nothing unless is_worth_thinning.
void thin_models(Findings& findings, std::uint64_t seed);
bool is_worth_thinning(const Findings& findings);

}  // namespace bayesleaps
