#include "glm/results/derived.hpp"

#include "kernels/glm.hpp"

namespace bayesleaps {
namespace {

// A thread's part has up to so many rows, unless their components would take over 16 MB.
constexpr double kMostRowsAtOnce = 64;
constexpr double kMostComponents = 1 << 20;

}  // namespace

RowLines::RowLines(const Combinations& rows, std::int64_t first, std::int64_t end)
    : first(first),
      lines(rows.width(), static_cast<int>(end - first)),
      offsets(zeros(lines.stride())) {
  for (int i = 0; i < lines.columns(); ++i) {
    offsets[i] = rows.origin(first + i);
    for (int j = 0; j < lines.rows(); ++j) lines[j][i] = rows.x(first + i, j);
  }
}

void RowLines::combine(const Indices& columns, const Vector& factors, double* out) const {
  std::vector<const double*> own;
  own.reserve(columns.size());
  for (const int column : columns) own.push_back(lines[column]);
  kernels::table().glm->combine({own.data(), length(own), lines.stride()}, factors.data(),
                                offsets.data(), out);
}

void visit_derived(const Average& average, const Combinations& rows, std::int64_t first,
                   std::int64_t end, const Derived& derived, Monitor& monitor,
                   const MixtureSource::Work& work) {
  const Fits& fits = average.fits(monitor);
  const auto step = static_cast<int>(
      std::clamp(kMostComponents / fits.count() / derived.each_row, 1.0, kMostRowsAtOnce));
  PerWorker<Fits::Reader> readers(monitor);
  PerWorker<Mixture> mixtures(monitor);
  for_each_part(monitor, first, end, step, [&](auto from, auto to, int worker) {
    const RowLines lines(rows, from, to);
    Block means(fits.count(), lines.lines.columns() * derived.each_row);
    Block variances = means;
    for (int model = 0; model < fits.count() && !monitor.cancelled(); ++model)
      derived.derive(model, readers[worker](fits, model), lines, means[model], variances[model]);
    Mixture& mixture = mixtures[worker];
    if (mixture.size() == 0) mixture.set_shapes(average.weights(), fits.freedoms());
    for (int i = 0; i < means.columns() && !monitor.cancelled(); ++i) {
      mixture.place(means[0] + i, variances[0] + i, means.stride(), 0, 1);
      work((from * derived.each_row) + i, mixture);
    }
  });
}

void multiply_root(const double* root, const Vector& x, double* out) {
  for (int j = 0; j < length(x); root += ++j)
    out[j] = Eigen::VectorXd::Map(root, j + 1).dot(Eigen::VectorXd::Map(x.data(), j + 1));
}

}  // namespace bayesleaps
