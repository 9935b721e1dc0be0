#pragma once

// What the steps of an enumeration cost, in the time of one model in a full leaf: about a
// nanosecond. Work stands in for the clock so that units end at the same place on every machine.
// These are rough. They decide where units end and when to give up, and no error bound rests on
// them.

namespace bayesleaps {

// A node's choice of term, and its bookkeeping.
inline constexpr double kWorkOfNode = 50;
// A leaf's tables and totals, beside its models.
inline constexpr double kWorkOfLeaf = 100;
// Ranking an open column and looking up its weights, for a bound.
inline constexpr double kWorkToBoundColumn = 20;
// One entry of a packed matrix through a pivot. A group's column pays half on the way down and
// half for its moments on the way back.
inline constexpr double kWorkOfEntry = 0.5;

// For ProductBound. Scores touch each entry of a matrix that acts as if it were so much wider, and
// a diagonal costs this for each entry.
inline constexpr int kColumnsInScores = 40;
inline constexpr double kWorkToChooseDiagonal = 30;

// A fresh factor has a fixed cost in allocations. Its products run in vector code, on rows that act
// as if they were a few columns wider.
inline constexpr double kWorkToStartFactor = 5000;
inline constexpr double kWorkOfProduct = 0.02;
inline constexpr int kOverheadColumns = 10;

}  // namespace bayesleaps
