#include "posterior/mixed.hpp"

#include <utility>

#include "bayesleaps/pool.hpp"
#include "data/rows.hpp"
#include "posterior/source.hpp"

namespace bayesleaps {
namespace {

// Of the rows that are held at once: 32 MB. The first few tell how many each has.
constexpr std::int64_t kMostComponents = 1 << 21;
constexpr std::int64_t kFirstRows = 16;
// The parts share multiples of this evenly between two threads.
constexpr std::int64_t kEvenRows = 64;
// One thread's part.
constexpr int kMixedRows = 8;

// One row's components, from one part after another.
struct Gathered {
  struct Piece {
    std::shared_ptr<const Mixture::Shapes> shapes;
    double share;

    bool operator==(const Piece& other) const {
      return share == other.share &&
             (shapes == other.shapes ||
              (shapes->weight == other.shapes->weight && shapes->freedom == other.shapes->freedom));
    }
  };

  void clear() {
    pieces.clear();
    locations.clear();
    scales.clear();
  }
  void add(const Mixture& mixture, double share) {
    const std::size_t before = locations.size();
    pieces.push_back({mixture.shapes(), share});
    locations.resize(before + mixture.size());
    scales.resize(locations.size());
    mixture.write(&locations[before], &scales[before]);
  }

  std::vector<Piece> pieces;
  Buffer locations, scales;
};

// A mixture that keeps its shapes from row to row, while they stay the same.
class Loader {
 public:
  // It overwrites the row.
  const Mixture& load(Gathered& row) {
    if (std::none_of(row.pieces.begin(), row.pieces.end(),
                     [](const auto& own) { return own.share > 0; })) {
      row.pieces = {{std::make_shared<Mixture::Shapes>(Mixture::Shapes{{1}, {kInfinity}}), 1}};
      row.locations = {0};
      row.scales = {kNotANumber};
    }
    if (!(row.pieces == loaded_)) set_shapes(row.pieces);
    loaded_.swap(row.pieces);
    auto scales = Eigen::ArrayXd::Map(row.scales.data(), length(row.scales));
    const double unit = power_of_two_near(scales.maxCoeff());
    scales = (scales * (1 / unit)).square();
    Eigen::ArrayXd::Map(row.locations.data(), scales.size()) *= 1 / unit;
    mixture_.place(row.locations.data(), row.scales.data(), 1, 0, unit);
    return mixture_;
  }

 private:
  void set_shapes(const std::vector<Gathered::Piece>& pieces) {
    Vector weights;
    Vector freedoms;
    for (const auto& [shapes, share] : pieces) {
      for (const double weight : shapes->weight) weights.push_back(share * weight);
      freedoms.insert(freedoms.end(), shapes->freedom.begin(), shapes->freedom.end());
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight /= total;
    mixture_.set_shapes(weights, freedoms);
  }

  Mixture mixture_;
  std::vector<Gathered::Piece> loaded_;
};

class Mixed final : public MixtureSource {
 public:
  Mixed(std::vector<Distributions> parts, RowMatrix weights)
      : parts_(std::move(parts)), weights_(std::move(weights)) {}

  [[nodiscard]] std::int64_t rows() const override { return parts_[0].rows(); }
  Vector spreads(Monitor& monitor) const override {
    Vector all;
    for (const Distributions& part : parts_) {
      const Vector own = part.source().spreads(monitor);
      all.insert(all.end(), own.begin(), own.end());
    }
    return all;
  }
  Vector mean(Monitor& monitor) const override {
    return combined(false, [&](const MixtureSource& part) { return part.mean(monitor); }, monitor);
  }
  Vector sd(Monitor& monitor) const override {
    return combined(true, [&](const MixtureSource& part) { return part.mean(monitor); }, monitor);
  }
  Vector mean_through(const Transform& transform, Monitor& monitor) const override {
    return combined(
        false, [&](const MixtureSource& part) { return part.mean_through(transform, monitor); },
        monitor);
  }

  void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
             const Work& work) const override {
    PerWorker<Loader> loaders(monitor);
    std::vector<Gathered> held;
    for (std::int64_t step = kFirstRows, last = first; first < end; first = last) {
      last = std::min(end, first + step);
      held.resize(last - first);
      for (Gathered& own : held) own.clear();
      for (int part = 0; part < length(parts_); ++part) {
        parts_[part].source().visit(first, last, monitor, [&](auto row, const Mixture& mixture) {
          if (!std::isnan(mixture.component(0).scale))
            held[row - first].add(mixture, weight(row, part));
        });
      }
      std::int64_t most = 1;
      for (const Gathered& own : held) most = std::max<std::int64_t>(most, length(own.scales));
      for_each_part(monitor, first, last, kMixedRows, [&](auto from, auto to, int worker) {
        for (auto row = from; row < to; ++row) work(row, loaders[worker].load(held[row - first]));
      });
      step = std::clamp(kMostComponents / most, kFirstRows, kFirstRows * step);
      if (step > kEvenRows) step -= step % kEvenRows;
    }
  }

 private:
  [[nodiscard]] double weight(std::int64_t row, int part) const {
    return weights_(weights_.rows() == 1 ? 0 : row, part);
  }

  template <class Means>
  Vector combined(bool gives_sd, const Means& means_of, Monitor& monitor) const {
    std::vector<Vector> means;
    std::vector<Vector> sds;
    for (const Distributions& part : parts_) {
      means.push_back(means_of(part.source()));
      if (gives_sd) sds.push_back(part.source().sd(monitor));
    }
    Vector out(rows());
    Vector weights(parts_.size());
    Vector own_means = weights;
    Vector own_sds = weights;
    for (std::int64_t row = 0; row < rows(); ++row) {
      for (int part = 0; part < length(parts_); ++part) {
        weights[part] = weight(row, part);
        own_means[part] = means[part][row];
        if (gives_sd) own_sds[part] = sds[part][row];
      }
      const auto [mean, sd] = mean_and_sd(weights, own_means, own_sds);
      out[row] = gives_sd ? sd : mean;
    }
    return out;
  }

  std::vector<Distributions> parts_;
  RowMatrix weights_;
};

}  // namespace

std::pair<double, double> mean_and_sd(const Vector& weights, const Vector& means,
                                      const Vector& sds) {
  const auto counts = [&](int part) { return weights[part] > 0 && !std::isnan(means[part]); };
  double total = 0;
  double largest = 0;
  int first = -1;
  for (int part = length(weights) - 1; part >= 0; --part) {
    if (!counts(part)) continue;
    first = part;
    total += weights[part];
    largest = std::max({largest, std::abs(means[part]), sds[part] < kInfinity ? sds[part] : 0});
  }
  if (first < 0) return {kNotANumber, kNotANumber};
  const double unit = power_of_two_near(largest);
  const MeanAndVariance both = mixture_moments(
      length(weights), total, [&](int part) { return counts(part) ? weights[part] : 0; },
      [&](int part) { return means[counts(part) ? part : first] / unit; },
      [&](int part) { return square(sds[part] / unit); });
  return {unit * both.mean, unit * std::sqrt(both.variance)};
}

Distributions mixed_by_row(std::vector<Distributions> parts, RowMatrix weights) {
  require(!parts.empty() && weights.cols() == length(parts),
          "a mixture needs some parts, and a weight for each");
  for (const Distributions& part : parts)
    require(part.rows() == parts[0].rows(), "the parts of a mixture must have the same rows");
  require(weights.allFinite() && (weights.array() >= 0).all(),
          "weights must be finite and not negative");
  return Distributions(std::make_shared<Mixed>(std::move(parts), std::move(weights)));
}

Distributions mixed(std::vector<Distributions> parts, const Vector& weights) {
  return mixed_by_row(std::move(parts), as_rows(weights, length(weights)));
}

Contrasts mixed(const std::vector<Contrasts>& parts, const Vector& weights, bool given_inclusion) {
  require(!parts.empty() && weights.size() == parts.size(),
          "a mixture needs some parts, and a weight for each");
  Vector inclusion(parts[0].inclusion.size());
  RowMatrix shares = as_rows(weights, length(weights)).replicate(length(inclusion), 1);
  std::vector<Distributions> effects;
  for (int j = 0; j < length(parts); ++j) {
    require(parts[j].inclusion.size() == inclusion.size(),
            "the parts of a mixture must have the same rows");
    effects.push_back(parts[j].effects);
    for (int i = 0; i < length(inclusion); ++i) inclusion[i] += weights[j] * parts[j].inclusion[i];
  }
  for (int i = 0; i < length(inclusion); ++i) {
    for (int j = 0; j < length(parts) && given_inclusion && inclusion[i] > 0; ++j)
      shares(i, j) *= parts[j].inclusion[i];
  }
  return {mixed_by_row(std::move(effects), std::move(shares)), std::move(inclusion)};
}

}  // namespace bayesleaps
