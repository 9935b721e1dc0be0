#pragma once

#include <functional>
#include <optional>

#include "kernels/families.hpp"
#include "kernels/glm.hpp"
#include "support/block.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// What Likelihood::soften cuts a rate to. It then understates only rows that are fitted to 3% or
// better.
inline constexpr double kSoftenedRate = 2.5;

inline kernels::Excess operator+(const kernels::Excess& a, const kernels::Excess& b) {
  return {a.higher_orders + b.higher_orders, std::max(a.worst, b.worst)};
}

// A family's loss at one value of the linear predictor eta: minus the log likelihood, less the
// least that any eta could give. One thread uses one.
class Likelihood {
 public:
  explicit Likelihood(const Buffer& weights)
      : residual_(zeros(length(weights))), curvature_(residual_), all_weights_(weights) {}
  Likelihood(const Likelihood&) = delete;
  Likelihood& operator=(const Likelihood&) = delete;
  virtual ~Likelihood() = default;

  // From here on the loss is its limit as these rows' margins, and no others, grow without bound.
  // That never exceeds the whole loss. Where rows are independent, they get a weight of 0.
  virtual void release(const Indices& rows);
  [[nodiscard]] const double* weights() const { return weights_; }

  // Makes the next evaluation independent of the earlier ones.
  virtual void restart() {}
  // A family with a shape takes the best one for each eta, unless one is held. 0 stands for none.
  virtual void hold_shape(double /*shape*/) {}
  // While it is set, the loss is one that has a minimum under Firth's penalty.
  virtual void suit_firth(bool /*is_set*/) {}
  // From here on the curvature may be understated, where that gives `excess` a longer reach.
  virtual void soften() {}

  // Returns the loss. All the members below refer to the latest call.
  virtual double evaluate(const double* eta) = 0;
  // The gradient is X' residual.
  [[nodiscard]] const double* residual() const { return residual_.data(); }
  [[nodiscard]] virtual double shape() const { return 0; }
  // The same outcomes and means, under the canonical link.
  virtual Likelihood& canonical() { return *this; }
  // The Hessian is X' diag(curvature) X, and whatever rows that interact add to it.
  [[nodiscard]] const double* curvature() const { return curvature_.data(); }
  // Until the next evaluation, the Hessian has these in its place.
  void replace_curvature(const double* weights) { line(curvature_.data()) = line(weights); }
  // Between them these add it to a lower triangle: first what cannot cancel, and then the rest.
  // `poll` is called between passes.
  virtual void add_own_parts(const kernels::ColumnList& columns, Block& hessian,
                             const std::function<void()>& poll) {
    add_gram(columns, curvature(), hessian, poll);
  }
  virtual void add_coupling(const kernels::ColumnList& /*columns*/, Block& /*hessian*/) {}
  // Adds the diagonal of the whole Hessian.
  virtual void add_diagonal(const kernels::ColumnList& columns, double* out) {
    kernels_.squares(columns, curvature(), out);
  }
  // The first derivative of the residuals along a change of eta.
  virtual void respond(const double* change, double* out);
  // Along a change of eta, each row's part in the gradient, and two factors of its part in the
  // Hessian: for two changes, that is one's `left` times the other's `right`. Where cases interact,
  // the first is exact and the others estimates.
  virtual void share_out(const double* change, double* score, double* left, double* right);
  // Adds the second derivative of the residuals along a change of eta.
  virtual void add_skew(const double* change, double* out) = 0;
  // The family's part in the proof of bounds.hpp.
  virtual kernels::Excess excess(const double* change) = 0;
  // No row's curvature falls faster than this, as in kernels::Decay.
  [[nodiscard]] virtual double rate() const { return 1; }
  // The family's part in the proof of quadratic_floor.hpp. Absent where rows interact.
  virtual std::optional<kernels::Bends> bends() {
    return kernels::Bends{
        length(curvature_), curvature(), rate(), nullptr, nullptr, nullptr, nullptr};
  }

 protected:
  void add_gram(const kernels::ColumnList& columns, const double* weights, Block& out,
                const std::function<void()>& poll);

  // An array with a value for each row.
  [[nodiscard]] Eigen::Map<Eigen::ArrayXd, Eigen::Aligned64> line(double* values) const {
    return {values, length(residual_)};
  }
  [[nodiscard]] Eigen::Map<const Eigen::ArrayXd, Eigen::Aligned64> line(
      const double* values) const {
    return {values, length(residual_)};
  }

  const kernels::FamilyKernels& families_ = *kernels::table().families;
  const kernels::GlmKernels& kernels_ = *kernels::table().glm;
  Buffer residual_;
  Buffer curvature_;

 private:
  const Buffer& all_weights_;
  std::vector<const double*> pieces_;
  Buffer fewer_weights_;
  const double* weights_ = all_weights_.data();
};

}  // namespace bayesleaps
