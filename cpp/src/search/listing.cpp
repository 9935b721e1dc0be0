#include "search/listing.hpp"

#include <unordered_set>
#include <utility>

namespace bayesleaps {
namespace {

// A systematic sample of this size matches several times as many independent draws.
constexpr int kSystematicDraws = 2048;
// The listed models hold everything once they hold all but this, which is the error of a weight.
constexpr double kNegligibleRest = 1e-7;
// What stands for none, when no draw falls on a listed model.
constexpr double kHalfADraw = 0.5;

// Takes the draws of listed models out of `drawn`, and returns their share.
double remove_listed(const std::vector<ScoredModel>& listed, std::vector<DrawnModel>& drawn) {
  const auto hash = [](const Indices* terms) { return TermsHash()(*terms); };
  const auto equal = [](const Indices* a, const Indices* b) { return *a == *b; };
  std::unordered_set<const Indices*, decltype(hash), decltype(equal)> known(0, hash, equal);
  for (int i = 0; i < length(listed) && !drawn.empty(); ++i) known.insert(&listed[i].terms);
  double all = 0;
  double hits = 0;
  erase_where(drawn, [&](const DrawnModel& entry) {
    const bool is_listed = known.count(&entry.model.terms) > 0;
    all += entry.draws;
    hits += is_listed ? entry.draws : 0;
    return is_listed;
  });
  return std::max(hits, kHalfADraw) / std::max(all, kHalfADraw);
}

}  // namespace

void list_models(std::vector<ScoredModel> named, std::vector<DrawnModel> drawn,
                 std::optional<double> log_total, Findings& out) {
  std::sort(named.begin(), named.end(), ranks_before);
  named.resize(std::min(length(named), kListedModels));
  const double listed_share = remove_listed(named, drawn);
  if (!log_total) {
    log_total = -kInfinity;
    for (const ScoredModel& model : named) log_total = log_add(*log_total, model.score());
    *log_total -= std::log(listed_share);
  }
  out.search.log_total = *log_total;
  out.models = std::move(named);
  out.weights.clear();
  double total = 0;
  for (const ScoredModel& model : out.models)
    total += out.weights.emplace_back(std::exp(model.score() - *log_total));
  // What is left may be too little for any draw to have found. The last model then stands for it.
  if (drawn.empty() && total < 1 - kNegligibleRest && out.models.size() > 1) {
    total -= out.weights.back();
    drawn.push_back({std::move(out.models.back()), 1});
    out.models.pop_back();
    out.weights.pop_back();
  }
  out.listed = length(out.models);
  if (drawn.empty() || total >= 1) {
    for (double& weight : out.weights) weight /= total;
    return;
  }
  double draws = 0;
  for (const DrawnModel& entry : drawn) draws += entry.draws;
  for (DrawnModel& entry : drawn) {
    out.models.push_back(std::move(entry.model));
    out.weights.push_back((1 - total) * entry.draws / draws);
  }
}

bool is_worth_thinning(const Findings& findings) {
  return length(findings.models) > kListedModels + kSystematicDraws;
}

void thin_models(Findings& findings, std::uint64_t seed) {
  if (!is_worth_thinning(findings)) return;
  std::vector<ScoredModel> models = std::exchange(findings.models, {});
  const Vector& weights = findings.weights;
  const double gap =
      std::accumulate(weights.begin() + kListedModels, weights.end(), 0.0) / kSystematicDraws;
  std::vector<DrawnModel> drawn;
  double position = Random(seed, 0).uniform();
  for (int i = kListedModels; i < length(models) && gap > 0; ++i) {
    position += weights[i] / gap;
    const double draws = std::floor(position);
    position -= draws;
    if (draws > 0) drawn.push_back({std::move(models[i]), draws});
  }
  models.resize(kListedModels);
  list_models(std::move(models), std::move(drawn), findings.search.log_total, findings);
}

}  // namespace bayesleaps
