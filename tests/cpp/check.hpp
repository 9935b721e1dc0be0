#pragma once

#include <cmath>
#include <stdexcept>
#include <string>

#include "bayesleaps/error.hpp"

namespace bayesleaps::testing {

bool add_test(const char* name, void (*body)());

inline void check(bool passed, const std::string& what, const char* file, int line) {
  if (!passed) throw std::logic_error(file + (":" + std::to_string(line)) + ": " + what);
}

// The message of the InputError that `work` throws, or nothing.
template <class Work>
std::string refusal_of(const Work& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace bayesleaps::testing

#define TEST(name)                                                      \
  void name();                                                          \
  const bool added_##name = bayesleaps::testing::add_test(#name, name); \
  void name()
#define CHECK(...) bayesleaps::testing::check((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)
#define CHECK_NEAR(found, wanted, tolerance) CHECK(std::abs((found) - (wanted)) <= (tolerance))
#define CHECK_REFUSED(words, ...) \
  CHECK(bayesleaps::testing::refusal_of([&] { __VA_ARGS__; }).find(words) != std::string::npos)
