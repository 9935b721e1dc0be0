#include "bayesleaps/pool.hpp"

#include <utility>

#include "glm/survival/curves.hpp"
#include "posterior/credible_sets.hpp"
#include "posterior/mixed.hpp"
#include "posterior/pooled_models.hpp"
#include "posterior/single_model.hpp"

namespace bayesleaps {

struct Pool::Merged : PooledModels {
  using PooledModels::PooledModels;

  // Where each part lists each of the first so many models, or -1.
  [[nodiscard]] std::vector<Indices> sources(const std::vector<Results>& parts,
                                             std::int64_t models) const {
    require(models >= 0 && models <= posterior.models.listed, "there are not so many models");
    std::vector<Indices> out(parts.size(), Indices(models, -1));
    for (int j = 0; j < length(parts); ++j) {
      for (int model = 0; model < parts[j].posterior().models.listed; ++model) {
        if (places[j][model] < models) out[j][places[j][model]] = model;
      }
    }
    return out;
  }
};

namespace {

int models_needed(const Indices& sources) {
  return std::accumulate(sources.begin(), sources.end(), 0,
                         [](int most, int own) { return std::max(most, own + 1); });
}

// From logs, of which some may be -inf.
Vector shares_of(Vector logs) {
  const double total = std::accumulate(logs.begin(), logs.end(), -kInfinity, log_add);
  for (double& own : logs) own = std::exp(own - total);
  return logs;
}

double log_share(const Posterior& part, double weight, double log_evidence) {
  return std::log(weight) + log_evidence - part.search.log_total;
}

// The weight of each part, given one model.
Vector shares_given(int model, const std::vector<Indices>& sources,
                    const std::vector<Results>& parts, const Vector& weights) {
  Vector logs(parts.size(), -kInfinity);
  for (int j = 0; j < length(parts); ++j) {
    const Posterior& part = parts[j].posterior();
    if (const int own = sources[j][model]; own >= 0)
      logs[j] = log_share(part, weights[j], part.models.log_evidence[own]);
  }
  return shares_of(logs);
}

}  // namespace

Pool::Pool(std::vector<Results> parts, Vector weights, const RunOptions& options)
    : parts_(std::move(parts)), weights_(std::move(weights)) {
  require(!parts_.empty(), "there are no posteriors to pool");
  if (weights_.empty()) weights_.assign(parts_.size(), 1);
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  require(weights_.size() == parts_.size(), "a pool needs a weight for each posterior, or none");
  for (double& weight : weights_) {
    require(weight >= 0 && total > 0 && total < kInfinity,
            "weights must be finite, not negative, and not all zero");
    weight /= total;
  }
  std::vector<const Posterior*> all;
  for (const Results& part : parts_) all.push_back(&part.posterior());
  Monitor monitor(options);
  merged_ = std::make_shared<Merged>(all, weights_, monitor);
}

const Posterior& Pool::posterior() const { return merged_->posterior; }

Distributions Pool::effects(const Indices& columns, bool given_inclusion) const {
  std::vector<Distributions> each;
  RowMatrix weights(columns.size(), parts_.size());
  for (int j = 0; j < length(parts_); ++j) {
    each.push_back(parts_[j].effects(columns, given_inclusion));
    const Predictors predictors = parts_[j].average_->refitter().predictors();
    const Posterior& part = parts_[j].posterior();
    for (int i = 0; i < length(columns); ++i) {
      const int column = predictors.column_of(columns[i]);
      const bool is_weighed = given_inclusion && column >= 0 &&
                              posterior().inclusion[part.basis.term_of_column[column]] > 0;
      weights(i, j) =
          weights_[j] * (is_weighed ? part.inclusion[part.basis.term_of_column[column]] : 1);
    }
  }
  return mixed_by_row(std::move(each), std::move(weights));
}

Vector Pool::covariance(const Indices& columns, const RunOptions& options) const {
  const int count = length(columns);
  const Vector mean = effects(columns).mean(options);
  RowMatrix out = RowMatrix::Zero(count, count);
  for (int j = 0; j < length(parts_); ++j) {
    if (weights_[j] == 0) continue;
    const RowMatrix gap =
        as_rows(parts_[j].effects(columns).mean(options), count) - as_rows(mean, count);
    out += weights_[j] * (as_rows(parts_[j].covariance(columns, options), count) +
                          gap.transpose().lazyProduct(gap));
  }
  return flat(out);
}

Results::Draws Pool::draw(const Indices& columns, std::int64_t size, std::uint64_t seed,
                          const RunOptions& options) const {
  require(size >= 0, "size must not be negative");
  Random random(seed, 0);
  const WeightedChoice choose(weights_);
  std::vector<std::uint64_t> seeds;
  for (int j = 0; j < length(parts_); ++j) seeds.push_back(random.next());
  std::vector<std::vector<std::int64_t>> turns(parts_.size());
  for (std::int64_t i = 0; i < size; ++i) turns[choose(random)].push_back(i);
  const std::int64_t width = length(columns);
  Results::Draws out{std::vector<std::int64_t>(size), Vector(size * width), Vector(size)};
  for (int j = 0; j < length(parts_); ++j) {
    const auto count = static_cast<std::int64_t>(turns[j].size());
    const Results::Draws own = parts_[j].draw(columns, count, seeds[j], options);
    for (std::int64_t i = 0; i < count; ++i) {
      out.model[turns[j][i]] = merged_->places[j][own.model[i]];
      out.noise_sd[turns[j][i]] = own.noise_sd[i];
      std::copy_n(own.coefficients.begin() + (i * width), width,
                  out.coefficients.begin() + (turns[j][i] * width));
    }
  }
  return out;
}

Results::Estimates Pool::estimates(const Indices& columns, std::int64_t models,
                                   const RunOptions& options) const {
  const std::vector<Indices> sources = merged_->sources(parts_, models);
  std::vector<Results::Estimates> each;
  for (int j = 0; j < length(parts_); ++j)
    each.push_back(parts_[j].estimates(columns, models_needed(sources[j]), options));
  Results::Estimates out;
  Vector means(parts_.size());
  Vector sds = means;
  for (int model = 0; model < models; ++model) {
    const Vector shares = shares_given(model, sources, parts_, weights_);
    for (int column = 0; column < length(columns); ++column) {
      for (int j = 0; j < length(parts_); ++j) {
        if (sources[j][model] < 0) continue;
        means[j] = each[j].mean[(sources[j][model] * columns.size()) + column];
        sds[j] = each[j].sd[(sources[j][model] * columns.size()) + column];
      }
      const auto [mean, sd] = mean_and_sd(shares, means, sds);
      out.mean.push_back(mean);
      out.sd.push_back(sd);
    }
  }
  return out;
}

Results::Criteria Pool::criteria(std::int64_t models, const RunOptions& options) const {
  const std::vector<Indices> sources = merged_->sources(parts_, models);
  std::vector<Results::Criteria> each;
  for (int j = 0; j < length(parts_); ++j)
    each.push_back(parts_[j].criteria(models_needed(sources[j]), options));
  Results::Criteria out{Vector(models), Vector(models), Vector(models)};
  for (int model = 0; model < models; ++model) {
    const Vector shares = shares_given(model, sources, parts_, weights_);
    for (int j = 0; j < length(parts_); ++j) {
      if (sources[j][model] < 0) continue;
      for (const auto field :
           {&Results::Criteria::r2, &Results::Criteria::bic, &Results::Criteria::shape})
        (out.*field)[model] += shares[j] * (each[j].*field)[sources[j][model]];
    }
  }
  return out;
}

std::vector<CredibleSet> Pool::credible_sets(double level, double min_correlation,
                                             const RunOptions& options) const {
  Monitor monitor(options);
  const auto correlate = [&](const Indices& terms) -> Correlations {
    Correlations sums = Correlations::Zero(length(terms), length(terms));
    Correlations counts = sums;
    for (const Results& part : parts_) {
      const Correlations own = correlations_of(part.posterior(), terms, monitor);
      sums.array() += own.array().isNaN().select(0, own.array());
      counts.array() += (!own.array().isNaN()).cast<float>();
    }
    return sums.cwiseQuotient(counts);
  };
  return grow_sets(posterior(), level, min_correlation, correlate, monitor);
}

Vector Pool::survival(const std::vector<NewRows>& rows, const Vector& times) const {
  require(rows.size() == parts_.size(), "a pool needs the new rows of each of its parts");
  Vector out(rows[0].x.rows() * times.size());
  for (int j = 0; j < length(parts_); ++j) {
    require(rows[j].x.rows() == rows[0].x.rows(), "the parts of a mixture must have the same rows");
    const Vector own = parts_[j].survival(rows[j].x, times, rows[j].options);
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = std::min(1.0, out[i] + (weights_[j] * own[i]));
  }
  return out;
}

Vector Pool::survival_quantiles(const std::vector<NewRows>& rows, const Vector& times,
                                const Vector& probabilities) const {
  require(rows.size() == parts_.size(), "a pool needs the new rows of each of its parts");
  std::vector<Distributions> each;
  for (int j = 0; j < length(parts_); ++j)
    each.push_back(cumulative_hazards(*parts_[j].average_, rows[j].x, times, rows[j].options));
  return quantiles_of_survival(mixed(std::move(each), weights_), probabilities, rows[0].options);
}

Pool::GivenModel Pool::single_model(std::int64_t model, const RunOptions& options) const {
  require(model >= 0 && model < posterior().models.listed, "there is no such model");
  const std::vector<Indices> sources = merged_->sources(parts_, model + 1);
  const Vector shares = shares_given(static_cast<int>(model), sources, parts_, weights_);
  GivenModel out;
  for (int j = 0; j < length(parts_); ++j) {
    if (sources[j][model] < 0) continue;
    out.parts.push_back(j);
    out.posteriors.push_back(
        bayesleaps::single_model(parts_[j].posterior(), sources[j][model], options));
    out.weights.push_back(shares[j]);
  }
  return out;
}

// The terms are the most that any part can take. A model that no part lists mixes all that can fit
// it.
Pool::GivenModel Pool::median_model(std::optional<int> max_size, const RunOptions& options) const {
  Monitor monitor(options);
  std::vector<MedianTerms> each;
  MedianTerms most;
  for (const Results& part : parts_) {
    each.push_back(median_terms(part.posterior(), posterior().inclusion, max_size,
                                part.average_->refitter(), monitor));
    if (each.size() == 1 || each.back().taken.size() > most.taken.size()) most = each.back();
  }
  GivenModel out;
  const Models& models = posterior().models;
  for (int model = 0; model < models.listed && out.parts.empty(); ++model) {
    if (terms_of(models, model) == most.taken) out = single_model(model, options);
  }
  out.left_out = most.left_out;
  if (!out.parts.empty()) return out;
  for (int j = 0; j < length(parts_); ++j) {
    const Posterior& part = parts_[j].posterior();
    if ((part.basis.factor.empty() ? part.fits.median_terms : each[j].taken) != most.taken)
      continue;
    out.parts.push_back(j);
    out.posteriors.push_back(
        given_terms(part, most.taken, parts_[j].average_->refitter(), monitor));
    out.weights.push_back(log_share(part, weights_[j], out.posteriors.back().search.log_total));
  }
  require(!out.parts.empty(),
          "no table lists the pool's median model, and stored posteriors have no rows to fit it. "
          "Pool them before storing them");
  out.weights = shares_of(out.weights);
  return out;
}

}  // namespace bayesleaps
