#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace bayesleaps {

// Data or options that have no answer. The message names the cause.
class InputError : public std::invalid_argument {
 public:
  explicit InputError(const std::string& message);
  // `pattern` holds one "{}", which what() fills with the columns' positions.
  InputError(std::string pattern, std::vector<int> columns);

  // For callers that know the columns' names and fill the pattern themselves.
  [[nodiscard]] const std::string& pattern() const { return pattern_; }
  [[nodiscard]] const std::vector<int>& columns() const { return columns_; }

 private:
  std::string pattern_;
  std::vector<int> columns_;
};

// The data holds a NaN or an infinity.
class NonFiniteError : public InputError {
 public:
  using InputError::InputError;
};

// The progress callback cancelled the work before there was any result to return.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled by the progress callback") {}
};

}  // namespace bayesleaps
