#pragma once

// Who is at risk at each event. Rows run by stratum, and then from the latest time to the earliest,
// with each time's events last.
//
// Rows are the "members" of runs, and the sum over a risk set is that of a few "taps" on the runs'
// running sums. Nothing is subtracted, so no digits are lost however far apart the risks lie. With
// no late entry each stratum is one run.

#include "glm/response.hpp"

namespace bayesleaps {

// The times with events, in the order of the rows, and each row's part in them.
struct Spans {
  explicit Spans(const GlmRows& rows);

  // As Cases::group.
  [[nodiscard]] Indices groups() const;

  struct Time {
    int first_row;  // The events are the rows from this up to `end_row`.
    int end_row;
    int first_time;  // Those of its stratum.
    int end_time;
  };
  std::vector<Time> times;
  // A row is at risk at the times from its first up to its end.
  Indices first;
  Indices end;
  bool has_late_entry = false;
};

class RiskSets {
 public:
  explicit RiskSets(const GlmRows& rows);

  // One term of the partial likelihood. Under Efron's rule, tied events make several.
  struct Set {
    int time;
    int first_tap;
    int end_tap;
    double events;
  };
  // A share of the running sum of the members before `end`.
  struct Tap {
    int end;
    // Whether it stands for the rows before the tied events, of which a run may leave none.
    bool is_before_ties;
    double share;
  };

  Spans spans;
  Indices members;
  std::vector<char> starts_run;  // For each member.
  std::vector<Set> sets;
  std::vector<Tap> taps;
  Margins margins;
  double events = 0;
  double saturated_loss = 0;

 private:
  // For each time, the ends of the taps on all who are at risk but its events.
  std::vector<Indices> lay_out_runs(const GlmRows& rows);
  void add_sets(const GlmRows& rows, int time, const Indices& others, int end_of_events);
  void lay_out_margins(const GlmRows& rows);
};

}  // namespace bayesleaps
