#include "glm/sparse_lines.hpp"

#include <utility>

namespace bayesleaps {

SparseLines::SparseLines(Lines::Source source)
    : source_(std::move(source)), first_case_(source_.x->rows(), -1), next_case_(cases()) {
  for (int i = 0; i < cases(); ++i) next_case_[i] = std::exchange(first_case_[source_.rows[i]], i);
}

double SparseLines::scaled(int line, double value) const {
  return source_.columns[line] < 0 ? 1 : (value - source_.shift[line]) * (1 / source_.scale[line]);
}

template <class Use>
double SparseLines::for_each_entry(int line, const Use& use) const {
  const int column = source_.columns[line];
  if (column < 0) return 1;
  const Storage::Entries& entries = *source_.x->entries();
  const double shift = source_.shift[line];
  const double factor = 1 / source_.scale[line];
  int count = 0;
  for (int at = entries.start[column]; at < entries.start[column + 1]; ++at) {
    for (int i = first_case_[entries.row[at]]; i >= 0; i = next_case_[i], ++count)
      use(i, (entries.value[at] - shift) * factor);
  }
  return count < cases() ? scaled(line, 0) : 0;
}

void SparseLines::fill(const Indices& lines, double* out, std::ptrdiff_t stride) const {
  for (const int line : lines) {
    std::fill_n(out, cases(), scaled(line, 0));
    for_each_entry(line, [out](int i, double value) { out[i] = value; });
    out += stride;
  }
}

template <class Map>
void SparseLines::add_sums(const Indices& lines, const double* weight, const Map& map,
                           double* out) const {
  const double total = Eigen::VectorXd::Map(weight, cases()).sum();
  for (int j = 0; j < length(lines); ++j) {
    double sum = 0;
    double taken = 0;
    const double base = for_each_entry(lines[j], [&](int i, double value) {
      sum += weight[i] * map(value);
      taken += weight[i];
    });
    out[j] += sum + ((total - taken) * map(base));
  }
}

void SparseLines::cross(const std::vector<const double*>& left, const Indices& lines, double* out,
                        std::ptrdiff_t stride) const {
  for (int i = 0; i < length(left); ++i)
    add_sums(lines, left[i], [](double value) { return value; }, out + (i * stride));
}

void SparseLines::squares(const Indices& lines, const double* weight, double* out) const {
  add_sums(lines, weight, [](double value) { return square(value); }, out);
}

double SparseLines::condense(int line, const Vector& weight, double total, Vector& values,
                             Vector& weights) const {
  values.clear();
  weights.clear();
  double squares = 0;
  const double base = for_each_entry(line, [&](int i, double value) {
    values.push_back(value);
    weights.push_back(weight[i]);
    total -= weight[i];
    squares += square(value);
  });
  const int rest = cases() - length(values);
  if (rest > 0) {
    values.push_back(base);
    weights.push_back(std::max(0.0, total));
  }
  return std::sqrt(squares + (rest * square(base)));
}

}  // namespace bayesleaps
