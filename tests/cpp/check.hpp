#pragma once

#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayesleaps/error.hpp"

namespace bayesleaps::testing {

bool add_test(const char* name, void (*body)());

// Text and numbers, and pairs and containers of them.
template <class Value>
void print(std::ostream& out, const Value& value);

template <class First, class Second>
void print(std::ostream& out, const std::pair<First, Second>& pair) {
  print(out, pair.first);
  out << ": ";
  print(out, pair.second);
}

template <class Value>
void print(std::ostream& out, const Value& value) {
  if constexpr (std::is_scalar_v<Value> || std::is_convertible_v<Value, std::string>) {
    out << value;
  } else {
    out << '{';
    const char* separator = "";
    for (const auto& item : value) print(out << std::exchange(separator, ", "), item);
    out << '}';
  }
}

// One check in the source. It throws if it fails, with the values that it compared.
struct Check {
  const char* file;
  int line;
  const char* text;

  template <class... Parts>
  [[noreturn]] void fail(const Parts&... parts) const {
    std::ostringstream out;
    out.precision(17);
    out << file << ':' << line << ": " << text;
    (print(out, parts), ...);
    throw std::logic_error(out.str());
  }

  void holds(bool condition) const {
    if (!condition) fail();
  }
  // `wanted` takes the type of `found`, so it may be a list in braces.
  template <class Value>
  void equal(const Value& found, const std::common_type_t<Value>& wanted) const {
    if (!(found == wanted)) fail("\n  found  ", found, "\n  wanted ", wanted);
  }
  void less(double smaller, double larger) const {
    if (!(smaller < larger)) fail("\n  ", smaller, " is not below ", larger);
  }
  void close(double found, double wanted, double tolerance) const {
    if (!(std::abs(found - wanted) <= tolerance))
      fail("\n  found  ", found, "\n  wanted ", wanted, " within ", tolerance);
  }
  void close(const std::vector<double>& found, const std::vector<double>& wanted,
             double tolerance) const {
    bool agree = found.size() == wanted.size();
    for (std::size_t i = 0; agree && i < found.size(); ++i)
      agree = std::abs(found[i] - wanted[i]) <= tolerance;
    if (!agree) fail("\n  found  ", found, "\n  wanted ", wanted, " within ", tolerance);
  }
  // `work` must throw an InputError whose message holds `words`.
  template <class Work>
  void refused(const char* words, const Work& work) const {
    try {
      work();
    } catch (const InputError& error) {
      if (std::string(error.what()).find(words) != std::string::npos) return;
      fail("\n  found  ", error.what(), "\n  wanted ", words);
    }
    fail("\n  was not refused");
  }
};

}  // namespace bayesleaps::testing

#define TEST(name)                                                      \
  void name();                                                          \
  const bool added_##name = bayesleaps::testing::add_test(#name, name); \
  void name()
#define CHECK_HERE(text) (bayesleaps::testing::Check{__FILE__, __LINE__, text})
#define CHECK(...) CHECK_HERE(#__VA_ARGS__).holds(__VA_ARGS__)
#define CHECK_EQUAL(...) CHECK_HERE(#__VA_ARGS__).equal(__VA_ARGS__)
#define CHECK_LESS(...) CHECK_HERE(#__VA_ARGS__).less(__VA_ARGS__)
#define CHECK_NEAR(...) CHECK_HERE(#__VA_ARGS__).close(__VA_ARGS__)
#define CHECK_REFUSED(words, ...) \
  CHECK_HERE(#__VA_ARGS__).refused(words, [&] { static_cast<void>(__VA_ARGS__); })
