#include "bayesleaps/error.hpp"

#include <utility>

namespace bayesleaps {
namespace {

std::string fill(std::string pattern, const std::vector<int>& columns) {
  std::string list;
  for (const int column : columns) list += (list.empty() ? "" : ", ") + std::to_string(column);
  return pattern.replace(pattern.find("{}"), 2, list);
}

}  // namespace

InputError::InputError(const std::string& message)
    : std::invalid_argument(message), pattern_(message) {}

InputError::InputError(std::string pattern, std::vector<int> columns)
    : std::invalid_argument(fill(pattern, columns)),
      pattern_(std::move(pattern)),
      columns_(std::move(columns)) {}

}  // namespace bayesleaps
