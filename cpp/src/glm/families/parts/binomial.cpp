#include "glm/families/parts/binomial.hpp"

#include <utility>

namespace bayesleaps {
namespace {

double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

class BinomialResponse final : public Response {
 public:
  BinomialResponse(GlmRows stored, const BinomialFamily& family)
      : Response(std::move(stored)), family_(family) {
    margins.side.resize(rows());
    for (int i = 0; i < rows(); ++i) {
      if (y[i] == 0 || y[i] == 1) {
        margins.side[i] = y[i] == 0 ? Margins::kFalling : Margins::kRising;
      } else {
        saturated_loss_ -= weight[i] * (x_log_x(y[i]) + x_log_x(1 - y[i]));
      }
    }
  }

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override {
    return family_.make_likelihood(*this, saturated_loss_);
  }
  [[nodiscard]] Vector intercept_guess() const override {
    const double successes =
        std::inner_product(source.y.begin(), source.y.end(), source.weight.begin(), 0.0);
    // Rounding must not make the guess infinite.
    return {family_.link(std::min(successes / sample_size, 1 - kEpsilon)) - mean_offset()};
  }

 private:
  const BinomialFamily& family_;
  double saturated_loss_ = 0;
};

FamilyTraits binomial_traits(const std::string& name, const std::string& link,
                             const std::string& ratio) {
  FamilyTraits traits;
  traits.name = name;
  traits.kind = "binomial";
  traits.link = link;
  traits.ratio = ratio;
  traits.shape = "one column of two values, or two columns that count successes and failures";
  traits.most_columns = 2;
  traits.takes_levels = true;
  traits.has_dispersion = true;
  return traits;
}

// Beside shares the weights are the trials. Beside zeros and ones they are frequencies.
void read_shares(Cases& cases) {
  const Vector& y = cases.values.y;
  refuse_outcomes(
      y, [](double share) { return share < 0 || share > 1; }, "negative values or values above 1",
      ", but it must be 0 or 1, or counts of successes and failures");
  if (std::any_of(y.begin(), y.end(), [](double share) { return share > 0 && share < 1; }))
    cases.trials = cases.values.weight;
}

void read_counts(Cases& cases) {
  for (const Vector* counts : {&cases.values.y, &cases.second})
    require_counts(*counts, "Its two columns count the successes and the failures");
  Indices tried;
  for (int i = 0; i < length(cases.row); ++i) {
    const double trials = cases.trials.emplace_back(cases.values.y[i] + cases.second[i]);
    if (trials == 0) continue;
    cases.values.y[i] /= trials;
    cases.values.weight[i] *= trials;
    tried.push_back(i);
  }
  cases.keep(tried);
}

}  // namespace

BinomialFamily::BinomialFamily(const std::string& name, const std::string& link,
                               const std::string& ratio)
    : Family(binomial_traits(name, link, ratio)) {}

void BinomialFamily::prepare(Cases& cases) const {
  if (cases.second.empty()) {
    read_shares(cases);
  } else {
    read_counts(cases);
  }
  const Vector& y = cases.values.y;
  require_events(y, cases.values.weight);
  require(std::any_of(y.begin(), y.end(), [](double share) { return share < 1; }),
          "y has only events, so there is nothing to explain");
  cases.are_counts = std::any_of(cases.trials.begin(), cases.trials.end(),
                                 [](double trials) { return trials > 1; });
}

std::unique_ptr<Response> BinomialFamily::bind(GlmRows rows) const {
  auto response = std::make_unique<BinomialResponse>(std::move(rows), *this);
  describe(*response);
  return response;
}

double BinomialFamily::log_base_measure(double outcome, double /*dispersion*/) const {
  require(outcome == 0 || outcome == 1, "y must hold outcomes of 0 or 1");
  return 0;
}

}  // namespace bayesleaps
