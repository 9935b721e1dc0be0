#include "bayesleaps/distributions.hpp"

#include <utility>

#include "posterior/source.hpp"

namespace bayesleaps {
namespace {

// One thread's part. Rows are independent, so this bears only on how evenly they are shared.
constexpr int kRowsAtOnce = 256;
// A row with more components times values is long enough to look for a cancellation within it.
constexpr int kMostUnwatchedTerms = 10'000;

class GivenMixtures final : public MixtureSource {
 public:
  GivenMixtures(std::vector<double> weight, std::vector<double> freedom, const MatrixView& location,
                const MatrixView& scale)
      : weight_(std::move(weight)),
        freedom_(std::move(freedom)),
        location_(location.rows, location.columns),
        squared_(location.rows, location.columns) {
    const int count = length(weight_);
    require(count > 0 && length(freedom_) == count && location.columns == count &&
                scale.columns == count && scale.rows == location.rows,
            "weights and df need one value for each component, and loc and scale one column");
    const double total = std::accumulate(weight_.begin(), weight_.end(), 0.0);
    for (int i = 0; i < count; ++i) {
      require(weight_[i] >= 0 && total > 0 && total < kInfinity,
              "weights must be finite, not negative, and not all zero");
      require(freedom_[i] > 0, "df must be positive, or inf for a normal");
      weight_[i] /= total;
    }
    for (std::ptrdiff_t row = 0; row < location.rows; ++row) {
      // A power of two near the scales keeps their squares in range, and rounds nothing.
      const double unit = units_.emplace_back(std::ldexp(1.0, std::ilogb(scale(row, 0))));
      for (int i = 0; i < count; ++i) {
        require(std::isfinite(location(row, i)), "loc must be finite");
        require(scale(row, i) > 0 && scale(row, i) < kInfinity,
                "scale must be positive and finite");
        location_(row, i) = location(row, i) / unit;
        squared_(row, i) = square(scale(row, i) / unit);
        require(std::isnormal(squared_(row, i)) && square(location_(row, i)) < kInfinity,
                "a row's loc and scale must lie within a factor of 1e150 of its first scale");
      }
    }
  }

  [[nodiscard]] std::int64_t rows() const override { return location_.rows(); }
  std::vector<double> mean(Monitor& /*monitor*/) const override {
    std::vector<double> out(rows());
    for (std::int64_t row = 0; row < rows(); ++row) out[row] = units_[row] * moments(row).mean;
    return out;
  }
  std::vector<double> sd(Monitor& /*monitor*/) const override {
    std::vector<double> out(rows());
    for (std::int64_t row = 0; row < rows(); ++row) {
      out[row] = units_[row] * std::sqrt(moments(row).variance);
    }
    return out;
  }
  void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
             const Work& work) const override {
    PerWorker<Mixture> mixtures(monitor);
    for_each_part(monitor, first, end, kRowsAtOnce, [&](auto from, auto to, int worker) {
      Mixture& mixture = mixtures[worker];
      if (mixture.size() == 0) mixture.set_shapes(weight_, freedom_);
      for (std::int64_t row = from; row < to; ++row) {
        mixture.place(&location_(row, 0), &squared_(row, 0), 1, 0, units_[row]);
        work(row, mixture);
      }
    });
  }

 private:
  [[nodiscard]] MeanAndVariance moments(std::int64_t row) const {
    return mixture_moments(
        length(weight_), 1, [&](int i) { return weight_[i]; },
        [&](int i) { return location_(row, i); },
        [&](int i) { return student_inflation(freedom_[i]) * squared_(row, i); });
  }

  std::vector<double> weight_;
  std::vector<double> freedom_;
  RowMatrix location_;
  RowMatrix squared_;
  std::vector<double> units_;
};

// A table with value(mixture, row, column) in each cell.
template <class Value>
std::vector<double> tabulate(const MixtureSource& source, std::int64_t columns,
                             const RunOptions& options, const Value& value) {
  Monitor monitor(options);
  std::vector<double> out(source.rows() * columns);
  source.visit(0, source.rows(), monitor, [&](std::int64_t row, const Mixture& mixture) {
    for (std::int64_t j = 0; j < columns; ++j) {
      if (static_cast<std::int64_t>(mixture.size()) * columns > kMostUnwatchedTerms)
        monitor.throw_if_cancelled();
      out[(row * columns) + j] = value(mixture, row, j);
    }
  });
  return out;
}

}  // namespace

Distributions::Distributions(std::shared_ptr<const MixtureSource> source)
    : source_(std::move(source)) {}

Distributions::Distributions(std::vector<double> weight, std::vector<double> freedom,
                             const MatrixView& location, const MatrixView& scale)
    : source_(std::make_shared<GivenMixtures>(std::move(weight), std::move(freedom), location,
                                              scale)) {}

std::int64_t Distributions::rows() const { return source_->rows(); }

std::vector<double> Distributions::mean(const RunOptions& options) const {
  Monitor monitor(options);
  return source_->mean(monitor);
}

std::vector<double> Distributions::sd(const RunOptions& options) const {
  Monitor monitor(options);
  return source_->sd(monitor);
}

std::vector<double> Distributions::quantile(const std::vector<double>& probabilities,
                                            const RunOptions& options) const {
  for (const double q : probabilities) require(q >= 0 && q <= 1, "q must be from 0 to 1");
  return tabulate(*source_, length(probabilities), options,
                  [&](const Mixture& mixture, std::int64_t /*row*/, std::int64_t j) {
                    return mixture.quantile(probabilities[j]);
                  });
}

std::vector<double> Distributions::evaluate(Function function, const MatrixView& y,
                                            const RunOptions& options) const {
  require(y.rows == rows(), "y needs one row for each distribution");
  const auto member = function == Function::kCdf          ? &Mixture::cdf
                      : function == Function::kSurvival   ? &Mixture::survival
                      : function == Function::kLogDensity ? &Mixture::log_density
                                                          : &Mixture::crps;
  return tabulate(*source_, y.columns, options,
                  [&](const Mixture& mixture, std::int64_t row, std::int64_t j) {
                    require(!std::isnan(y(row, j)), "y has missing values; leave out those rows");
                    return (mixture.*member)(y(row, j));
                  });
}

std::vector<double> Distributions::sample(std::int64_t size, std::uint64_t seed,
                                          const RunOptions& options) const {
  require(size >= 0, "size must not be negative");
  Monitor monitor(options);
  std::vector<double> out(rows() * size);
  source_->visit(0, rows(), monitor, [&](std::int64_t row, const Mixture& mixture) {
    constexpr std::int64_t kDrawsAtOnce = 1 << 18;
    Random random(seed, row);
    for (std::int64_t done = 0; done < size; done += kDrawsAtOnce) {
      monitor.throw_if_cancelled();
      mixture.draw(random, std::min(kDrawsAtOnce, size - done), &out[(row * size) + done]);
    }
  });
  return out;
}

Distributions::Components Distributions::components(std::int64_t row,
                                                    const RunOptions& options) const {
  require(row >= 0 && row < rows(), "there is no such row");
  Monitor monitor(options);
  Components out;
  source_->visit(row, row + 1, monitor, [&](std::int64_t /*row*/, const Mixture& mixture) {
    const auto& [weight, freedom] = *mixture.shapes();
    out = {weight, freedom, Vector(weight.size()), Vector(weight.size())};
    mixture.write(out.location.data(), out.scale.data());
  });
  return out;
}

}  // namespace bayesleaps
