#pragma once

// One quadratic that lies under the least loss of every model in a branch, so that the linear
// model's tree can search them with no pass over the rows.
//
// Take the loss and gradient at any centre c, and a Hessian H = X'WX with any weights. Where a
// model minimises that quadratic at b, moving each row's slope by its weight times d = x'(b - c)
// makes the gradient zero in the model's columns. As in bounds.hpp, its least loss is then at least
// the quadratic's, if no row's move costs more in the dual than w d^2 / 2. A weight somewhat below
// the row's curvature ensures that for all d up to some reach.
//
// Each b is a projection of the branch's largest model onto a subspace through its smallest. So in
// H's norm all lie on the sphere that has those two as a diameter, which gives each row's reach.
// With c near the sphere's middle, the floor is about equally loose for every model.

#include "glm/expansion.hpp"
#include "kernels/tree.hpp"

namespace bayesleaps {

// One thread uses one.
class QuadraticFloor {
 public:
  QuadraticFloor(const GlmDesign& design, Monitor& monitor);

  // A forecast of how far the floor would lie below the losses, from an expansion nearby, where
  // so many open columns lower the loss by `gain`. It is infinite if rows interact.
  static double looseness(Expansion& point, int open, double gain);

  // The models hold the first `in` of the columns, and any of the others. `start` has a coefficient
  // for each column of the design. Returns false if no floor was proven.
  bool build(const Indices& columns, int in, const Vector& start, double shape);
  // The numbers of a least-squares problem in the other columns, good until the next build.
  [[nodiscard]] kernels::Tree tree() const { return tree_; }
  // A model with no more loss has no more RSS in that problem.
  [[nodiscard]] double rss_of(double loss) const;

  struct OfModel {
    double floor;
    Vector start;  // For each column of the design.
  };
  // A higher floor for one model, from a pass that prices its own moves. Its columns are in the
  // order that build() had them.
  OfModel raise_for(const Indices& columns);

 private:
  bool find_sphere(int in);
  void pose_problem(int in);
  void prepare_to_raise(const Indices& columns);

  const GlmDesign& design_;
  Monitor& monitor_;
  const kernels::GlmKernels& kernels_ = *kernels::table().glm;
  Expansion point_;
  NewtonStep step_;
  NewtonStep step_of_model_;
  Indices place_ = Indices(design_.columns());
  // The quadratic's minimum, and the right side of its normal equations.
  double least_loss_ = 0;
  Vector pull_;
  // L' and L^-1 for H = LL', the minimum in all the columns, and the way there from that in the
  // first.
  Block factor_;
  Block inverse_;
  Vector largest_;
  Vector diameter_;
  double gain_ = 0;  // The diameter's squared length.
  // For each row: the sphere's radius in its eta, the reach, its own curvature, and its weight.
  Buffer radius_;
  Buffer reach_;
  Buffer curvature_;
  Buffer weight_;
  // The weight over the curvature, and the offset less the centre's eta.
  Buffer share_;
  Buffer from_centre_;
  std::vector<const double*> lines_;

  kernels::Tree tree_{};
  double rss_at_zero_ = 0;
  Block gram_;
  Block inverse_gram_;
  Block vectors_;
};

}  // namespace bayesleaps
