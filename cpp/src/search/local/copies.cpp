#include "search/local/copies.hpp"

namespace bayesleaps {
namespace {

// Steps of the golden ratio fill an interval evenly, however many there are.
constexpr double kTurn = 0.6180339887498949;
// As a share. It moves a score by no more.
constexpr double kSamePrecision = 1e-7;

}  // namespace

// Rules can tell copies apart, as can a prior that sees their forced parts, and a certain term
// leaves its copies no chance.
std::vector<Indices> interchangeable(const Engine& engine) {
  const ModelSpace& space = engine.space();
  const Indices& open = space.root().open;
  std::vector<Indices> sets;
  for (Indices rest : engine.reduction().copies) {
    erase_where(rest, [&](int term) {
      return !std::binary_search(open.begin(), open.end(), term) || !space.graph().is_free(term);
    });
    while (length(rest) > 1) {
      const double first = engine.prior_precision(rest[0]);
      Indices alike = rest;
      erase_where(alike, [&](int term) {
        return std::abs(engine.prior_precision(term) - first) > kSamePrecision * first;
      });
      rest = without(rest, alike);
      if (length(alike) > 1) sets.push_back(alike);
    }
  }
  return sets;
}

Copies::Copies(const Engine& engine)
    : original_(engine.space()),
      sets_(interchangeable(engine)),
      merged_(original_.merged(sets_)),
      set_of_(original_.terms(), -1) {
  for (int set = 0; set < length(sets_); ++set) {
    for (const int term : sets_[set]) set_of_[term] = set;
    turn_.push_back(Random(0, set).uniform());
  }
}

void Copies::share_inclusion(Findings& findings) const {
  const auto share_out = [&](Vector& values) {
    for (const Indices& set : sets_) {
      const double whole = values[set[0]];
      for (const int term : set) values[term] = whole * share(term);
    }
  };
  share_out(findings.inclusion);
  share_out(findings.inclusion_error);
  for (Vector& values : findings.chain_inclusion) share_out(values);
}

ScoredModel Copies::in_original(const ScoredModel& model, Indices terms) const {
  std::sort(terms.begin(), terms.end());
  const double log_prior = original_.log_prior(terms);
  return {std::move(terms), model.log_evidence, log_prior};
}

std::vector<ScoredModel> Copies::all_versions(std::vector<ScoredModel> models, int most) const {
  if (sets_.empty()) return models;
  for (ScoredModel& model : models) model.log_prior = original_.log_prior(model.terms);
  std::sort(models.begin(), models.end(), ranks_before);
  std::vector<ScoredModel> versions;
  for (const ScoredModel& model : models) {
    // An odometer, with a wheel for each term.
    Indices terms = model.terms;
    for (int wheel = 0; length(versions) < most;) {
      versions.push_back(in_original(model, terms));
      for (wheel = 0; wheel < length(terms); ++wheel) {
        if (set_of_[terms[wheel]] < 0) continue;
        const Indices& set = sets_[set_of_[terms[wheel]]];
        const auto next = std::upper_bound(set.begin(), set.end(), terms[wheel]);
        terms[wheel] = next == set.end() ? set[0] : *next;
        if (next != set.end()) break;
      }
      if (wheel == length(terms)) break;
    }
  }
  return versions;
}

ScoredModel Copies::next_version(ScoredModel model, int wanted) {
  if (sets_.empty()) return model;
  Indices terms = model.terms;
  for (int& term : terms) {
    const int set = set_of_[term];
    if (set < 0) continue;
    if (wanted >= 0 && set_of_[wanted] == set) {
      term = wanted;
      continue;
    }
    double rest = turn_[set] = std::fmod(turn_[set] + kTurn, 1);
    for (const int copy : sets_[set]) {
      term = copy;
      if ((rest -= share(copy)) < 0) break;
    }
  }
  return in_original(model, std::move(terms));
}

}  // namespace bayesleaps
