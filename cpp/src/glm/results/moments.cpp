#include "glm/results/moments.hpp"

namespace bayesleaps {
namespace {

// The parts are summed in order, so that the bits do not depend on the threads. There are enough to
// keep 16 threads busy, unless their squares would take over 128 MB.
constexpr double kMostParts = 64;
constexpr double kMostMomentValues = 1 << 24;

// Weighted sums of the coefficients less a centre, and of their products and covariances.
struct Sums {
  explicit Sums(int columns)
      : first(Eigen::VectorXd::Zero(columns)), second(Eigen::MatrixXd::Zero(columns, columns)) {}

  Eigen::VectorXd first;
  Eigen::MatrixXd second;  // The lower triangle.
};

// For each column of the design.
Eigen::VectorXd spread_out(const Indices& columns, const Vector& own, const GlmDesign& design) {
  Eigen::VectorXd all = Eigen::VectorXd::Zero(design.columns());
  for (int j = 0; j < length(columns); ++j) all[columns[j]] = own[j];
  return all;
}

void add_model(const Indices& columns, const Eigen::VectorXd& gap, const RowMatrix& root,
               double weight, Sums& sums) {
  sums.first += weight * gap;
  for (Eigen::Index j = 0, count = gap.size(); j < count; ++j) {
    if (gap[j] != 0) sums.second.col(j).tail(count - j) += weight * gap[j] * gap.tail(count - j);
  }
  for (int row = 0; row < root.rows(); ++row) {
    for (int b = 0; b <= row; ++b) {
      double* line = &sums.second(0, columns[b]);
      const double factor = weight * root(row, b);
      for (int a = b; a <= row; ++a) line[columns[a]] += factor * root(row, a);
    }
  }
}

}  // namespace

// The centre is the best model's fit, so that little cancels where means dwarf their spread.
Moments moments_of(const Findings& findings, const NullFit& null, const GlmEvidence& evidence,
                   Monitor& monitor) {
  const GlmDesign& design = null.design;
  const int count = design.columns();
  PerWorker<Newton> fitters(monitor, [&] { return std::make_unique<Newton>(null, &monitor); });
  const Indices best = design.columns_of(findings.models[0].terms);
  const Eigen::VectorXd centre =
      spread_out(best, evidence.posterior(best, fitters[0], {}).mean, design);
  const int parts =
      static_cast<int>(std::clamp(kMostMomentValues / square(count), 1.0, kMostParts));
  std::vector<Sums> sums(parts, Sums(count));
  parallel_for(monitor, parts, [&](int part, int worker) {
    Newton& newton = fitters[worker];
    for (int i = part; i < length(findings.models); i += parts) {
      monitor.throw_if_cancelled();
      const Indices columns = design.columns_of(findings.models[i].terms);
      const Normal own = evidence.posterior(columns, newton, {});
      add_model(columns, spread_out(columns, own.mean, design) - centre, own.root,
                findings.weights[i], sums[part]);
    }
  });
  monitor.throw_if_cancelled();
  Sums total(count);
  for (const Sums& part : sums) {
    total.first += part.first;
    total.second += part.second;
  }
  Moments out;
  for (int a = 0; a < count; ++a) {
    out.mean.push_back(centre[a] + total.first[a]);
    for (int b = 0; b < count; ++b) {
      out.covariance.push_back(total.second(std::max(a, b), std::min(a, b)) -
                               (total.first[a] * total.first[b]));
    }
  }
  return out;
}

}  // namespace bayesleaps
