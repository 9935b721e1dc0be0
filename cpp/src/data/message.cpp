#include "data/message.hpp"

#include "support/archive.hpp"

namespace bayesleaps {
namespace {

// Keeps the columns' positions in the data, by which errors name them.
class DeliveredColumns final : public Columns {
 public:
  DeliveredColumns(const RowMatrix& values, const Indices& positions)
      : stored_(Block::from(values)), place_(positions.back() + 1) {
    for (int i = 0; i < length(positions); ++i) place_[positions[i]] = i;
  }
  [[nodiscard]] int rows() const override { return stored_.rows(); }
  void gather(const Indices& columns, Block& out) const override {
    Indices places = columns;
    for (int& place : places) place = place_[place];
    stored_.gather(places, out);
  }

 private:
  StoredColumns stored_;
  Indices place_;
};

}  // namespace

template <class A>
void fields(A& archive, Reduction& data) {
  TermGraph& graph = data.graph;
  archive(graph.all_terms, graph.optional, graph.columns, graph.ancestors, graph.descendants,
          graph.rivals, graph.barred, graph.has_heredity, graph.has_rivals);
  archive(data.regressors.position, data.regressors.first, data.regressors.forced_part,
          data.regressors.has_intercept, data.regressors.is_forced_part_spread,
          data.regressors.between);
  archive(data.sample, data.magnitudes, data.independent, data.independent_columns,
          data.most_independent, data.copies, data.least_rss);
}

std::string reduction_to_message(const Reduction& reduction) {
  Block columns;
  reduction.regressors.gather(index_range(0, reduction.regressors.response() + 1), columns);
  return to_bytes(reduction, RowMatrix(columns.matrix()));
}

std::shared_ptr<const Reduction> reduction_from_message(const std::string& message) {
  auto reduction = std::make_shared<Reduction>();
  RowMatrix columns;
  from_bytes(message, *reduction, columns);
  Regressors& regressors = reduction->regressors;
  regressors.source = std::make_shared<DeliveredColumns>(columns, regressors.position);
  return reduction;
}

}  // namespace bayesleaps
