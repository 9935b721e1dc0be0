#pragma once

#include <optional>

#include "bayesleaps/glm.hpp"
#include "glm/newton.hpp"
#include "search/engine.hpp"

namespace bayesleaps {

// Which of a GLM's columns are constant, redundant or dependent is decided on the rows that count.
class GlmRegression final : public Regression {
 public:
  GlmRegression(const Rows& rows, const Glm& glm, const Terms& terms, Monitor& monitor);
  explicit GlmRegression(const std::string& message);
  GlmRegression(std::shared_ptr<const Reduction> reduction, const StoredProblem& stored,
                Monitor& monitor);

  [[nodiscard]] std::string family() const override { return design_->family->traits.name; }
  [[nodiscard]] const Reduction& reduction() const override { return *reduction_; }
  [[nodiscard]] Evidence usual_evidence() const override { return Evidence::g_prior("n"); }
  [[nodiscard]] std::unique_ptr<const Engine> make_engine(
      const SearchOptions& options) const override;
  [[nodiscard]] std::string to_message() const override;

  [[nodiscard]] bool borrows_data() const override { return borrows_data_; }
  void store(StoredProblem& stored) const override;

  [[nodiscard]] const GlmDesign& design() const { return *design_; }
  [[nodiscard]] const NullFit& null() const { return *null_; }
  // Whether the outcomes are counts, which need no residual degree of freedom.
  [[nodiscard]] bool has_counts() const { return has_counts_; }
  // The coefficients that the search of a tree starts from.
  [[nodiscard]] const Vector& tree_start() const {
    return largest_fit_.empty() ? null_->start : largest_fit_;
  }
  // The data's columns with values so far out that float64 loses the others beside them.
  [[nodiscard]] const Indices& lopsided() const { return lopsided_; }
  void add_data(const Indices& terms, Posterior& posterior) const override;
  // The design's lines: their columns, shifts and scales, and each case's row of the data.
  [[nodiscard]] const Basis& layout() const { return layout_; }
  [[nodiscard]] const Indices& rows_of_cases() const { return rows_of_cases_; }

 private:
  // `reference` is as in within_groups, or empty.
  void lay_out_design(const std::shared_ptr<const Storage>& x, Cases& cases,
                      const Indices& reference, Monitor& monitor);

  bool borrows_data_ = false;
  bool has_counts_ = false;
  bool is_provisional_ = false;  // As Dispersion says. No search can then prove anything.
  Vector largest_fit_;
  std::shared_ptr<const Reduction> reduction_;
  Basis layout_;
  Indices rows_of_cases_;
  Indices lopsided_;
  std::optional<GlmDesign> design_;
  std::optional<NullFit> null_;
};

}  // namespace bayesleaps
