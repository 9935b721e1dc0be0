#pragma once

#include <mutex>
#include <optional>

namespace bayesleaps {

// A value that is made on first use. If making it throws, the next use tries again.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::scoped_lock lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace bayesleaps
