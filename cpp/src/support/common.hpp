#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <limits>
#include <numeric>
#include <string>
#include <vector>

#include "bayesleaps/error.hpp"

namespace bayesleaps {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kLog2 = 0.693147180559945309417;
inline constexpr double kPi = 3.14159265358979323846;

using Indices = std::vector<int>;
using Vector = std::vector<double>;

template <class Container>
int length(const Container& container) {
  return static_cast<int>(container.size());
}

inline double square(double x) { return x * x; }

inline double log_add(double a, double b) {
  const double larger = std::max(a, b);
  return larger == -kInfinity ? larger : larger + std::log1p(std::exp(-std::abs(a - b)));
}

inline Indices index_range(int first, int end) {
  Indices indices(end - first);
  std::iota(indices.begin(), indices.end(), first);
  return indices;
}

// Whether there are some, and each is one more than the last.
inline bool is_run(const Indices& indices) {
  return !indices.empty() && std::adjacent_find(indices.begin(), indices.end(), [](int a, int b) {
                               return b != a + 1;
                             }) == indices.end();
}

inline bool contains(const Indices& indices, int index) {
  return std::find(indices.begin(), indices.end(), index) != indices.end();
}

inline bool all_within(const Indices& values, int first, int end) {
  return std::all_of(values.begin(), values.end(),
                     [&](int value) { return value >= first && value < end; });
}

inline Indices joined(Indices first, const Indices& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// With no branch, for a condition that cannot be predicted.
inline bool both(bool one, bool other) {
  return (static_cast<int>(one) & static_cast<int>(other)) != 0;
}

inline Indices sorted(Indices indices) {
  std::sort(indices.begin(), indices.end());
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
  return indices;
}

template <class Item>
std::vector<Item> picked(const std::vector<Item>& items, const Indices& places) {
  std::vector<Item> out;
  out.reserve(places.size());
  for (const int place : places) out.push_back(items[place]);
  return out;
}

template <class Item, class Predicate>
void erase_where(std::vector<Item>& items, Predicate predicate) {
  items.erase(std::remove_if(items.begin(), items.end(), predicate), items.end());
}

inline Indices without(Indices indices, Indices removed) {
  std::sort(removed.begin(), removed.end());
  erase_where(indices,
              [&](int index) { return std::binary_search(removed.begin(), removed.end(), index); });
  return indices;
}

inline void require(bool condition, const char* message) {
  if (!condition) throw InputError(message);
}

}  // namespace bayesleaps
