#include "glm/survival/risk_sets.hpp"

#include <tuple>

namespace bayesleaps {
namespace {

// Efron's terms for many tied events change slowly. A run of them that is this share of those left
// is summed by a two-point Gauss rule, to 1e-10 of an event, so huge frequencies cost little.
constexpr double kRunShare = 1.0 / 64;

// Calls add(the share of each tied event that has left the set, the term's events), as if each row
// were repeated as often as its weight says. A last fraction of an event counts as that fraction of
// a term.
template <class Add>
void for_each_efron_term(double events, const Add& add) {
  // Weights that were meant to sum to a whole number must leave no sliver of an event.
  const double rounding = (1e-9 * std::min(events, 1e6)) + (1e-14 * events);
  for (double done = 0; events - done > rounding;) {
    const double run = std::floor((events - done) * kRunShare);
    if (run <= 2) {
      add(done / events, std::min(1.0, events - done));
      done += 1;
      continue;
    }
    for (const double side : {-1, 1}) {
      const double node = done + ((run - 1) / 2) + (side * std::sqrt((square(run) - 1) / 12));
      add(node / events, run / 2);
    }
    done += run;
  }
}

// A row's part in a run: the times from the run's anchor to `reach` further in its direction.
struct Piece {
  int anchor;
  int direction;
  int reach;
  int row;

  [[nodiscard]] auto key() const { return std::tuple(anchor, direction, -reach, row); }
};

// A span is cut where the highest bit of its times' places changes, so that all the runs together
// cover each time once for each bit.
void add_pieces(int row, int low, int high, const Spans::Time& time, std::vector<Piece>& pieces) {
  if (high == low || high + 1 == time.end_time) {
    pieces.push_back({high, -1, high - low, row});
    return;
  }
  const int bit = std::ilogb(static_cast<unsigned>(low - time.first_time) ^
                             static_cast<unsigned>(high - time.first_time));
  const int middle = time.first_time +
                     static_cast<int>(static_cast<unsigned>(high - time.first_time) >> bit << bit);
  pieces.push_back({middle - 1, -1, middle - 1 - low, row});
  pieces.push_back({middle, 1, high - middle, row});
}

}  // namespace

Spans::Spans(const GlmRows& rows) : first(rows.y.size()), end(rows.y.size()) {
  const int count = length(rows.y);
  for (int top = 0, bottom = 0; top < count; top = bottom) {
    const int first_time = length(times);
    for (; bottom < count && (rows.stratum.empty() || rows.stratum[bottom] == rows.stratum[top]);
         ++bottom) {
      if (rows.event[bottom] == 1 && length(times) > first_time &&
          rows.y[times.back().first_row] == rows.y[bottom]) {
        first[bottom] = length(times) - 1;
        times.back().end_row = bottom + 1;
        continue;
      }
      first[bottom] = length(times);
      if (rows.event[bottom] == 1) times.push_back({bottom, bottom + 1, first_time, 0});
    }
    for (int time = first_time; time < length(times); ++time) times[time].end_time = length(times);
    for (int i = top; i < bottom; ++i) {
      const auto is_after_entry = [&](const Time& time) {
        return rows.y[time.first_row] > rows.entry[i];
      };
      end[i] = rows.entry.empty()
                   ? length(times)
                   : static_cast<int>(std::partition_point(times.begin() + first[i], times.end(),
                                                           is_after_entry) -
                                      times.begin());
      has_late_entry = has_late_entry || end[i] < length(times);
    }
  }
}

Indices Spans::groups() const {
  Indices reach(times.size());
  for (int i = 0; i < length(first); ++i) {
    if (first[i] < end[i]) reach[first[i]] = std::max(reach[first[i]], end[i]);
  }
  Indices group_of_time;
  for (int time = 0, group = -1, reached = 0; time < length(times); ++time) {
    group_of_time.push_back(group += time >= reached ? 1 : 0);
    reached = std::max(reached, reach[time]);
  }
  Indices out;
  for (int i = 0; i < length(first); ++i)
    out.push_back(first[i] < end[i] ? group_of_time[first[i]] : -1);
  return out;
}

RiskSets::RiskSets(const GlmRows& rows) : spans(rows) {
  if (spans.has_late_entry) {
    const std::vector<Indices> others = lay_out_runs(rows);
    for (int time = 0; time < length(others); ++time) {
      for (int row = spans.times[time].first_row; row < spans.times[time].end_row; ++row) {
        members.push_back(row);
        starts_run.push_back(row == spans.times[time].first_row ? 1 : 0);
      }
      add_sets(rows, time, others[time], length(members));
    }
  } else {
    members = index_range(0, length(rows.y));
    starts_run.resize(members.size());
    for (int i = 1; i < length(rows.stratum); ++i)
      starts_run[i] = rows.stratum[i] != rows.stratum[i - 1] ? 1 : 0;
    for (int time = 0; time < length(spans.times); ++time)
      add_sets(rows, time, {}, spans.times[time].end_row);
  }
  lay_out_margins(rows);
}

std::vector<Indices> RiskSets::lay_out_runs(const GlmRows& rows) {
  std::vector<Piece> pieces;
  for (int i = 0; i < length(rows.y); ++i) {
    const int low = spans.first[i] + (rows.event[i] == 1 ? 1 : 0);
    if (low < spans.end[i]) add_pieces(i, low, spans.end[i] - 1, spans.times[low], pieces);
  }
  std::sort(pieces.begin(), pieces.end(),
            [](const Piece& a, const Piece& b) { return a.key() < b.key(); });
  const auto continues = [&](int i) {
    return i > 0 && i < length(pieces) && pieces[i].anchor == pieces[i - 1].anchor &&
           pieces[i].direction == pieces[i - 1].direction;
  };
  std::vector<Indices> ends(spans.times.size());
  for (int i = 0; i < length(pieces); ++i) {
    const Piece& piece = pieces[i];
    members.push_back(piece.row);
    starts_run.push_back(continues(i) ? 0 : 1);
    for (int reach = piece.reach; reach > (continues(i + 1) ? pieces[i + 1].reach : -1); --reach)
      ends[piece.anchor + (piece.direction * reach)].push_back(i + 1);
  }
  return ends;
}

void RiskSets::add_sets(const GlmRows& rows, int time, const Indices& others, int end_of_events) {
  const Spans::Time& own = spans.times[time];
  const double tied =
      std::accumulate(rows.weight.begin() + own.first_row, rows.weight.begin() + own.end_row, 0.0);
  events += tied;
  const auto add = [&](double gone, double count) {
    const int first_tap = length(taps);
    taps.push_back({end_of_events, false, 1 - gone});
    if (gone > 0 && !spans.has_late_entry) taps.push_back({own.first_row, true, gone});
    for (const int end : others) taps.push_back({end, false, 1});
    sets.push_back({time, first_tap, length(taps), count});
    saturated_loss += count * std::log(tied * (1 - gone));
  };
  if (rows.breslow) {
    add(0, tied);
  } else {
    for_each_efron_term(tied, add);
  }
}

// Each event should outrank its whole risk set. With no late entry that is so if every row is
// outranked by the last row of the next time with events, and tied events are level with that one.
// With late entry no such chain exists, so all of a group's events are held level.
void RiskSets::lay_out_margins(const GlmRows& rows) {
  const Indices group = spans.groups();
  margins.side.assign(rows.y.size(), Margins::kPinned);
  margins.partner = index_range(0, length(rows.y));
  margins.are_complete = !spans.has_late_entry;
  Indices leader(spans.times.size());
  for (const Spans::Time& time : spans.times) leader[group[time.first_row]] = time.first_row;
  for (int i = 0; i < length(group); ++i) {
    if (group[i] < 0) continue;
    const int time = spans.first[i];
    const bool is_event = rows.event[i] == 1;
    const bool leads = !spans.has_late_entry && i + 1 == spans.times[time].end_row;
    if (leads && time + 1 == spans.end[i]) continue;
    margins.partner[i] =
        spans.has_late_entry ? leader[group[i]] : spans.times[time + (leads ? 1 : 0)].end_row - 1;
    if (leads || !is_event) margins.side[i] = Margins::kFalling;
  }
}

}  // namespace bayesleaps
