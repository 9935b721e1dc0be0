#include "search/local/hidden_sets.hpp"

#include <array>
#include <map>
#include <mutex>

#include "data/neighbourhoods.hpp"
#include "search/local/walker.hpp"

namespace bayesleaps {
namespace {

// A smaller pivot is mostly rounding, in the Gram matrix or in a sketch.
constexpr double kLeastPivot = 1e-12;
// For each response.
constexpr std::array<int, 2> kMostSets{8, 3};

// The regression of a response on some of a neighbourhood, by the sweep operator.
class LocalFit {
 public:
  LocalFit(const Neighbourhood& around, const double* products) : size_(length(around.members)) {
    matrix_.setZero();
    matrix_.topLeftCorner(size_, size_) = around.gram.topLeftCorner(size_, size_);
    for (int j = 0; j < size_; ++j) matrix_(kY, j) = matrix_(j, kY) = products[around.members[j]];
    for (int j = 0; j < size_; ++j) {
      if (matrix_(j, j) > kLeastPivot) sweep(j);
    }
  }

  // Drops the cheapest column for as long as its squared t is below the price.
  void prune(double price) {
    for (;;) {
      int cheapest = -1;
      double least = price;
      for (int j = 0; j < size_; ++j) {
        const double cost = is_in_[j] ? -square(matrix_(j, kY)) / matrix_(j, j) : kInfinity;
        if (cost < least) least = cost, cheapest = j;
      }
      if (cheapest < 0) return;
      sweep(cheapest);
    }
  }
  [[nodiscard]] double gain() const { return -matrix_(kY, kY); }
  [[nodiscard]] bool holds(int member) const { return is_in_[member]; }

 private:
  static constexpr int kY = Neighbourhood::kMostColumns;

  void sweep(int j) {
    const double pivot = matrix_(j, j);
    const Eigen::Matrix<double, kY + 1, 1> column = matrix_.col(j);
    matrix_.noalias() -= (column / pivot).lazyProduct(column.transpose());
    matrix_.col(j) = column / std::abs(pivot);
    matrix_.row(j) = column.transpose() / std::abs(pivot);
    matrix_(j, j) = -1 / pivot;
    is_in_[j] = !is_in_[j];
  }

  int size_;
  Eigen::Matrix<double, kY + 1, kY + 1> matrix_;
  std::array<bool, kY> is_in_{};
};

}  // namespace

std::vector<Indices> hidden_sets(const Reduction& data, const Block* whole, const Indices& terms,
                                 const Block& products, Monitor& monitor) {
  const Indices columns = data.regressors.columns_of(terms);
  const Indices owners = data.regressors.owners(terms);
  if (length(columns) < 2) return {};
  // What the usual priors charge for a column, roughly. Climbs apply the true price.
  const double price = std::log(data.sample.rows * length(columns));
  std::array<std::map<Indices, double>, kMostSets.size()> worth;
  std::mutex mutex;
  const auto fit_both = [&](const Neighbourhood& around) {
    for (int response = 0; response < length(worth); ++response) {
      LocalFit fit(around, products[response]);
      if (!(fit.gain() > 2 * price)) continue;
      fit.prune(price);
      Indices set;
      for (int j = 0; j < length(around.members); ++j) {
        if (fit.holds(j)) set.push_back(owners[around.members[j]]);
      }
      set = sorted(set);
      if (length(set) < 2) continue;
      const std::scoped_lock lock(mutex);
      double& value = worth[response][set];
      value = std::max(value, fit.gain() - (price * length(set)));
    }
  };
  for_each_neighbourhood(data.regressors, whole, columns, monitor, fit_both);
  std::vector<Indices> sets;
  for (int response = 0; response < length(worth); ++response) {
    std::vector<std::pair<double, Indices>> ranked;
    for (const auto& [set, value] : worth[response]) ranked.emplace_back(-value, set);
    std::sort(ranked.begin(), ranked.end());
    const int first = length(sets);
    for (const auto& entry : ranked) {
      // One set is found from many centres, with this or that noise column.
      const auto is_variant = [&](const Indices& better) {
        return length(differing_terms(entry.second, better)) <
               std::min(length(entry.second), length(better));
      };
      if (std::none_of(sets.begin() + first, sets.end(), is_variant)) sets.push_back(entry.second);
      if (length(sets) - first == kMostSets[response]) break;
    }
  }
  return sets;
}

}  // namespace bayesleaps
