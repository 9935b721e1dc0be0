// Runs every test, or those whose names hold the first argument.

#include <cstdlib>
#include <iostream>
#include <map>

#include "bayesleaps/search.hpp"
#include "check.hpp"

namespace {

constexpr int kSkipped = 77;

std::map<std::string, void (*)()>& tests() {
  static std::map<std::string, void (*)()> all;
  return all;
}

bool can_run(const std::string& wanted) {
  for (const std::string& name : bayesleaps::instruction_sets()) {
    if (name == wanted) return true;
  }
  return false;
}

}  // namespace

bool bayesleaps::testing::add_test(const char* name, void (*body)()) {
  return tests().emplace(name, body).second;
}

int main(int count, char** arguments) {
  const char* wanted = std::getenv("BAYESLEAPS_ISA");  // NOLINT(concurrency-mt-unsafe)
  if (wanted != nullptr && !can_run(wanted)) return kSkipped;
  int failures = 0;
  for (const auto& [name, body] : tests()) {
    if (count > 1 && name.find(arguments[1]) == std::string::npos) continue;
    std::cout << name << ": " << std::flush;
    try {
      body();
      std::cout << "passed\n";
    } catch (const std::exception& error) {
      std::cout << "FAILED " << error.what() << '\n';
      ++failures;
    }
  }
  return failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
