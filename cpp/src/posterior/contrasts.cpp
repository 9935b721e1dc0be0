// Differences between rows. As for a coefficient, the stored models give each one's shape, and the
// probability of the terms in which its rows differ gives the mass beside its spike.

#include <utility>

#include "posterior/average.hpp"
#include "posterior/credible_sets.hpp"

namespace bayesleaps {
namespace {

// The weights of the models that hold some term of a set, with 0 for the others. One thread uses
// it.
class Holders {
 public:
  // Rows in a run mostly have the same set.
  const Vector& of(const Indices& terms, const Posterior& posterior) {
    if (&terms == terms_) return weights_;
    terms_ = &terms;
    const Models& models = posterior.models;
    std::vector<char> is_wanted(posterior.inclusion.size());
    for (const int term : terms) is_wanted[term] = 1;
    const auto wanted = [&](int term) { return is_wanted[term] != 0; };
    weights_ = models.weight;
    if (std::any_of(posterior.always.begin(), posterior.always.end(), wanted)) return weights_;
    for (int model = 0; model < length(weights_); ++model) {
      const auto first = models.terms.begin();
      if (std::none_of(first + models.start[model], first + models.start[model + 1], wanted))
        weights_[model] = 0;
    }
    return weights_;
  }

 private:
  const Indices* terms_ = nullptr;
  Vector weights_;
};

class RowContrasts final : public MixtureSource {
 public:
  RowContrasts(std::shared_ptr<const Average> average, Axes::Differences rows, Vector inclusion,
               bool given_inclusion)
      : average_(std::move(average)),
        rows_(std::move(rows.combinations)),
        terms_(std::move(rows.terms)),
        set_of_(std::move(rows.set_of)),
        inclusion_(std::move(inclusion)),
        given_(given_inclusion) {}

  [[nodiscard]] std::int64_t rows() const override { return rows_.count(); }
  Vector mean(Monitor& monitor) const override {
    return given_ ? given_inclusion(monitor).means : average_->mean(rows_, monitor);
  }
  Vector sd(Monitor& monitor) const override {
    return given_ ? given_inclusion(monitor).sds
                  : average_->sd(rows_, Spread::kCoefficient, monitor);
  }

  void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
             const Work& work) const override {
    const Fits& fits = average_->fits(monitor);
    struct Space {
      Mixture mixture;
      Holders holders;
      int set = -1;
      Vector locations, squares;
    };
    PerWorker<Space> spaces(monitor);
    // One more component holds the spike.
    Vector freedoms = fits.freedoms();
    freedoms.push_back(freedoms[0]);
    average_->locate(rows_, first, end, fits.count(), monitor, [&](const Located& located) {
      Space& space = spaces[located.worker];
      space.locations.resize(freedoms.size());
      space.squares.resize(freedoms.size());
      for (std::int64_t i = located.first; i < located.end; ++i) {
        if (std::exchange(space.set, set_of_[i]) != set_of_[i]) {
          Vector weights = space.holders.of(terms_[space.set], average_->posterior());
          const double held = std::accumulate(weights.begin(), weights.end(), 0.0);
          const double share = held == 0 ? 0 : given_ ? 1 : inclusion_[i];
          for (double& weight : weights) weight *= held == 0 ? 0 : share / held;
          weights.push_back(1 - share);
          space.mixture.set_shapes(weights, freedoms);
          space.squares.back() = given_ && held == 0 ? kNotANumber : 0;
        }
        for (std::ptrdiff_t model = 0; model < fits.count(); ++model) {
          space.locations[model] = located.locations[located.at(i) + (model * kTileRows)];
          space.squares[model] = located.squares[located.at(i) + (model * kTileRows)];
        }
        space.mixture.place(space.locations.data(), space.squares.data(), 1, rows_.origin(i),
                            rows_.unit(i));
        work(i, space.mixture);
      }
    });
  }

 private:
  struct Figures {
    Vector means, sds;
  };

  // From those with the spike, where its mass is exact and little cancels. Otherwise by models.
  const Figures& given_inclusion(Monitor& monitor) const {
    return given_figures_.get([&] {
      Figures out{average_->mean(rows_, monitor),
                  average_->sd(rows_, Spread::kCoefficient, monitor)};
      const auto set = [&](std::int64_t i, MeanAndVariance own) {
        out.means[i] = rows_.origin(i) + (rows_.unit(i) * own.mean);
        out.sds[i] = rows_.unit(i) * std::sqrt(own.variance);
      };
      Indices left;
      for (int i = 0; i < rows(); ++i) {
        if (inclusion_[i] == 1) continue;
        const double unit = rows_.unit(i);
        const auto own = without_spike(
            {(out.means[i] - rows_.origin(i)) / unit, square(out.sds[i] / unit)}, inclusion_[i]);
        if (own && average_->has_moments() && terms_[set_of_[i]].size() == 1) {
          set(i, *own);
        } else {
          left.push_back(i);
        }
      }
      if (left.empty()) return out;
      PerWorker<Holders> holders(monitor);
      const Fits& fits = average_->fits(monitor);
      average_->locate(
          rows_, left[0], left.back() + 1, fits.count(), monitor, [&](const Located& located) {
            for (std::int64_t i = located.first; i < located.end; ++i) {
              if (!std::binary_search(left.begin(), left.end(), i)) continue;
              const Vector& weights =
                  holders[located.worker].of(terms_[set_of_[i]], average_->posterior());
              set(i, by_models(fits, weights, located, i));
            }
          });
      return out;
    });
  }

  static MeanAndVariance by_models(const Fits& fits, const Vector& weights, const Located& located,
                                   std::int64_t row) {
    const double* locations = located.locations + located.at(row);
    const double* squares = located.squares + located.at(row);
    return mixture_moments(
        fits.count(), std::accumulate(weights.begin(), weights.end(), 0.0),
        [&](int model) { return weights[model]; },
        [&](std::ptrdiff_t model) { return locations[model * kTileRows]; },
        [&](int model) {
          return inflated(fits.figures(model).inflation,
                          squares[std::ptrdiff_t{model} * kTileRows]);
        });
  }

  std::shared_ptr<const Average> average_;
  Combinations rows_;
  std::vector<Indices> terms_;
  Indices set_of_;
  Vector inclusion_;
  bool given_;
  Lazy<Figures> given_figures_;
};

}  // namespace

Contrasts Results::contrast(const AnyMatrix& x, const AnyMatrix& reference, bool given_inclusion,
                            const PredictOptions& options) const {
  average_->refitter().check(options);
  Monitor monitor(options);
  Axes::Differences rows = average_->axes().differences(x, reference, options.offset, monitor);
  Vector inclusion = picked(any_inclusion_of(posterior(), rows.terms, monitor), rows.set_of);
  return {Distributions(std::make_shared<RowContrasts>(average_, std::move(rows), inclusion,
                                                       given_inclusion)),
          std::move(inclusion)};
}

}  // namespace bayesleaps
