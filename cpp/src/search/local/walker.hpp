#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "search/kept_models.hpp"
#include "search/model_space.hpp"
#include "support/block.hpp"

namespace bayesleaps {

// Those in one ascending list but not in the other.
Indices differing_terms(const Indices& a, const Indices& b);

// One model and the scores of its neighbours within a working set of terms: all that local search
// and the sampler ask of a likelihood. One thread uses one.
//
// A term is known by its "place" in arrays of width() entries. Scores are logs to base 2. A size
// that the prior rules out gets a huge penalty instead, so that a walk can start from it or cross
// it. Any call may throw Cancelled. Only score_exactly, select and move_to may follow that.
class Walker {
 public:
  explicit Walker(const ModelSpace& space);
  Walker(const Walker&) = delete;
  Walker& operator=(const Walker&) = delete;
  virtual ~Walker() = default;

  // Whether scores and ratios are right to a walk's accuracy. If not they are estimates, which are
  // best near one model, the walker's "home", and the three calls that follow matter.
  [[nodiscard]] virtual bool is_exact() const { return true; }
  // Estimates are from this valid model, until the next arrival. It need not be selected.
  virtual void expand_at(const Indices& /*home*/) {}
  // The exact score, which may be -inf. Until the next flip the ratios then depend only on the
  // model and the home, and are close.
  virtual double arrive() { return score(); }
  // An arrival's score may err by 1e-3. This is as a listed model needs it.
  virtual double refined_score() { return score(); }

  // Whether one model will be looked at, or many, which repays more work on the set.
  enum class Stay : std::uint8_t { kBrief, kLong };
  // Ascending terms that can be in a model, with all of the root's `in`. move_to must follow.
  virtual void select(const Indices& terms, Stay stay) = 0;
  // These selected terms stay as they are, in or out, until the next select. Steps may then cost
  // less.
  virtual void freeze(const Indices& terms);
  // The model must be valid. What follows depends on nothing that came before.
  virtual void move_to(const Indices& terms) = 0;
  virtual bool can_flip(int place) { return log_ratio(place) > -kInfinity; }
  virtual void flip(int place) = 0;
  virtual void save() = 0;
  virtual void restore() = 0;

  virtual double score() = 0;
  // For each place, the score with that term flipped less score(): -inf where that is no model.
  virtual double* log_ratios() = 0;
  // The same for one place.
  virtual double log_ratio(int place) = 0;
  // The same when the term at a place leaves, and the term at each other place enters.
  struct Swaps {
    double of_none;         // With nothing in its stead. If this is -inf, there is no more to read.
    const double* of_each;  // 0 at its own place, and -inf for the other terms that are in.
  };
  virtual Swaps swap_ratios(int place);
  // The model's final scores, or nothing if it is invalid.
  virtual std::optional<ScoredModel> score_exactly(Indices terms) = 0;
  // So many steps take at most some 10 ms.
  [[nodiscard]] virtual int steps_between_polls() const = 0;
  // 1 at the places of the terms that are in.
  [[nodiscard]] virtual const double* is_in() const = 0;

  [[nodiscard]] const ModelSpace& space() const { return space_; }
  [[nodiscard]] int width() const { return length(term_at_); }
  [[nodiscard]] const Indices& selected() const { return selected_; }
  // -1 for none.
  [[nodiscard]] int term_at(int place) const { return term_at_[place]; }
  [[nodiscard]] int place_of(int term) const { return place_of_[term]; }
  [[nodiscard]] bool holds(int term) const {
    return place_of_[term] >= 0 && is_in()[place_of_[term]] != 0;
  }
  [[nodiscard]] Indices terms() const;
  [[nodiscard]] Indices terms_after_flip(int place) const;

  // Flips all the terms, which must be selected. Returns false, midway, if the result is no model.
  bool flip_all(const Indices& terms);
  // Flips to these selected terms and their ancestors, but for any that cannot join the earlier
  // ones.
  void walk_to(const Indices& terms);

 protected:
  // For select(). `places` parallels `terms`.
  void lay_out(const Indices& terms, const Indices& places, int width);
  // Whether the rules, the size cap and freezing let the term flip.
  [[nodiscard]] bool may_flip(int term, int columns_in) const;
  // The terms that the prior makes certain always are.
  [[nodiscard]] bool is_frozen(int term) const { return is_frozen_[place_of_[term]] != 0; }
  [[nodiscard]] double log2_size(int terms) const { return log2_size_[terms]; }

 private:
  const ModelSpace& space_;
  std::vector<double> log2_size_;
  Indices selected_;
  Indices term_at_;
  Indices place_of_;
  std::vector<char> is_frozen_;
  Buffer swap_ratios_;
};

}  // namespace bayesleaps
