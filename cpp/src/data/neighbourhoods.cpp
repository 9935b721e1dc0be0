#include "data/neighbourhoods.hpp"

#include <array>

#include "data/triangle.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

constexpr int kNeighbours = Neighbourhood::kMostColumns - 1;
// Rows are folded into so many. A correlation then errs by 0.06, which still puts each of five
// equal parts of a column, at 0.45, ahead of thousands of noise columns.
constexpr int kSketchRows = 256;
// About 0.3 s of single precision. It covers all pairs of 10,000 columns.
constexpr double kMostProducts = 1.3e10;
constexpr int kLeastRun = 256;
// Whole tiles of the product on every instruction set.
constexpr int kPanel = 192;
// Chance gives less, in the sum of a column's squared correlations with its neighbours and in the
// largest.
constexpr double kLeastExplained = 0.75;
constexpr double kLeastExplainedByOne = 0.25;

// For each column, the others with the largest correlations in size.
class Nearest {
 public:
  explicit Nearest(int count) : least_(Eigen::ArrayXf::Zero(count)), lists_(count) {}

  // The correlations of a column with the `count` from `first` on, which all come before it.
  template <class Value>
  void offer_row(int column, int first, const Value* values, int count) {
    for (int i = 0; i < count; ++i) {
      const auto size = static_cast<float>(std::abs(values[i]));
      if (size <= std::min(least_[column], least_[first + i])) continue;
      offer(column, {size, first + i});
      offer(first + i, {size, column});
    }
  }
  void take_from(const Nearest& other) {
    for (int column = 0; column < length(lists_); ++column) {
      for (const Entry& entry : other.lists_[column]) offer(column, entry);
    }
  }
  // The column and then its neighbours, or nothing if they explain too little of it.
  [[nodiscard]] Indices members(int column) const {
    Indices members{column};
    double explained = 0;
    for (const auto& [size, other] : lists_[column]) {
      if (size > 0) members.push_back(other);
      explained += square(size);
    }
    const bool is_notable =
        explained > kLeastExplained || square(lists_[column][0].first) > kLeastExplainedByOne;
    return is_notable ? members : Indices();
  }

 private:
  // Ties go by the column, so that the order of the offers does not matter.
  using Entry = std::pair<float, int>;

  void offer(int column, Entry entry) {
    auto& list = lists_[column];
    if (entry <= list.back()) return;
    int place = kNeighbours - 1;
    for (; place > 0 && list[place - 1] < entry; --place) list[place] = list[place - 1];
    list[place] = entry;
    least_[column] = std::nextafter(list.back().first, 0.0F);
  }

  Eigen::ArrayXf least_;  // Just below each list's last.
  std::vector<std::array<Entry, kNeighbours>> lists_;
};

// Columns in single precision, with the rows folded together under random signs. They are held in
// panels, each a row-major matrix of kPanel columns.
class Sketch {
 public:
  Sketch(const Regressors& regressors, const Indices& columns, Monitor& monitor)
      : rows_(rows_for(regressors)), count_(length(columns)) {
    values_.resize(static_cast<std::size_t>(panels()) * rows_ * kPanel);
    PerWorker<Block> blocks(monitor);
    parallel_for(monitor, panels(), [&](int index, int worker) {
      const auto first = columns.begin() + (std::ptrdiff_t{index} * kPanel);
      const Block folded = regressors.source->folded(
          picked(regressors.position, {first, first + width(index)}), rows_, blocks[worker]);
      Eigen::Map<Panel> out(panel(index), rows_, kPanel);
      out.setZero();
      out.leftCols(folded.columns()) = folded.matrix().cast<float>();
    });
    monitor.throw_if_cancelled();
  }

  // A triangular factor's columns are nearly unit vectors, which folding would make collide.
  static int rows_for(const Regressors& regressors) {
    const bool is_factor = regressors.rows() == regressors.response() + 1;
    return is_factor ? regressors.rows() : std::min(regressors.rows(), kSketchRows);
  }

  Nearest find_nearest(Monitor& monitor) {
    PerWorker<Nearest> found(monitor, [&] { return std::make_unique<Nearest>(count_); });
    std::vector<char> has_worked(monitor.threads());
    parallel_for(monitor, panels(), [&](int item, int worker) {
      has_worked[worker] = 1;
      offer_panel(panels() - 1 - item, found[worker]);
    });
    monitor.throw_if_cancelled();
    for (int worker = 1; worker < monitor.threads(); ++worker) {
      if (has_worked[worker] != 0) found[0].take_from(found[worker]);
    }
    return std::move(found[0]);
  }

  // In double precision, so that a small pivot keeps its digits.
  void fill_gram(Neighbourhood& out) const {
    const int size = length(out.members);
    Block lines(rows_, size);
    for (int j = 0; j < size; ++j) {
      const float* column = panel(out.members[j] / kPanel) + (out.members[j] % kPanel);
      for (int i = 0; i < rows_; ++i) lines[i][j] = column[std::ptrdiff_t{i} * kPanel];
    }
    Block gram(size, size);
    add_cross_product(gram, lines, lines);
    out.gram.topLeftCorner(size, size) = gram.matrix();
  }

 private:
  using Panel = Eigen::Matrix<float, Eigen::Dynamic, kPanel, Eigen::RowMajor>;
  using Floats = std::vector<float, AlignedAllocator<float>>;

  [[nodiscard]] int panels() const { return (count_ + kPanel - 1) / kPanel; }
  [[nodiscard]] int width(int index) const { return std::min(kPanel, count_ - (index * kPanel)); }
  [[nodiscard]] std::ptrdiff_t start(int index) const {
    return std::ptrdiff_t{index} * rows_ * kPanel;
  }
  float* panel(int index) { return values_.data() + start(index); }
  [[nodiscard]] const float* panel(int index) const { return values_.data() + start(index); }

  // Its columns against all that come before them.
  void offer_panel(int index, Nearest& nearest) const {
    Floats products(std::size_t{kPanel} * kPanel);
    kernels::ProductOf<float> product{};
    product.out = products.data();
    product.left = panel(index);
    product.left_row_stride = 1;
    product.out_stride = product.left_depth_stride = product.right_stride = product.width = kPanel;
    product.rows = width(index);
    product.depth = rows_;
    product.sign = 1;
    for (int other = 0; other <= index; ++other) {
      std::fill(products.begin(), products.end(), 0.0F);
      product.right = panel(other);
      kernels::table().multiply_floats(product);
      for (int i = 0; i < product.rows; ++i) {
        nearest.offer_row((index * kPanel) + i, other * kPanel,
                          products.data() + (std::ptrdiff_t{i} * kPanel),
                          other == index ? i : kPanel);
      }
    }
  }

  int rows_;
  int count_;
  Floats values_;
};

using Visit = std::function<void(const Neighbourhood&)>;

void visit_by_gram(const Block& whole, const Indices& columns, const Visit& visit) {
  Nearest nearest(length(columns));
  Vector row(columns.size());
  for (int i = 0; i < length(columns); ++i) {
    for (int j = 0; j < i; ++j) row[j] = whole[columns[i]][columns[j]];
    nearest.offer_row(i, 0, row.data(), i);
  }
  Neighbourhood around;
  for (int i = 0; i < length(columns); ++i) {
    around.members = nearest.members(i);
    if (around.members.empty()) continue;
    const Indices own = picked(columns, around.members);
    around.gram.topLeftCorner(length(own), length(own)) = whole.matrix()(own, own);
    visit(around);
  }
}

}  // namespace

void for_each_neighbourhood(const Regressors& regressors, const Block* whole,
                            const Indices& columns, Monitor& monitor, const Visit& visit) {
  if (whole != nullptr) return visit_by_gram(*whole, columns, visit);
  const int count = length(columns);
  const double longest_run =
      std::max<double>(kLeastRun, 2 * kMostProducts / count / Sketch::rows_for(regressors));
  const auto runs = static_cast<std::int64_t>(std::ceil(count / longest_run));
  for (std::int64_t run = 0; run < runs; ++run) {
    const auto first = static_cast<int>(count * run / runs);
    const auto end = static_cast<int>(count * (run + 1) / runs);
    Sketch sketch(regressors, {columns.begin() + first, columns.begin() + end}, monitor);
    const Nearest nearest = sketch.find_nearest(monitor);
    parallel_for(monitor, (end - first + kPanel - 1) / kPanel, [&](int panel, int /*worker*/) {
      Neighbourhood around;
      for (int i = panel * kPanel; i < std::min(end - first, (panel + 1) * kPanel); ++i) {
        around.members = nearest.members(i);
        if (around.members.empty()) continue;
        sketch.fill_gram(around);
        for (int& member : around.members) member += first;
        visit(around);
      }
    });
  }
}

}  // namespace bayesleaps
