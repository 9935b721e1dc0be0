#pragma once

// Values as bytes, between processes of one build. It is no stored format.

#include <Eigen/Core>
#include <array>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/common.hpp"

namespace bayesleaps {

// A struct joins by a function  fields(archive, value)  that calls the archive on its members.
template <bool Reads>
class Archive {
 public:
  using Bytes = std::conditional_t<Reads, const std::string, std::string>;
  explicit Archive(Bytes& bytes) : bytes_(bytes) {}

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }

 private:
  template <class T>
  void copy(T* values, std::size_t count) {
    const std::size_t size = count * sizeof(T);
    if (size == 0) return;
    if constexpr (Reads) {
      require(size <= bytes_.size() - position_, "the executor delivered a damaged message");
      std::memcpy(static_cast<void*>(values), bytes_.data() + position_, size);
      position_ += size;
    } else {
      bytes_.append(reinterpret_cast<const char*>(values), size);
    }
  }

  std::size_t count(std::size_t size) {
    copy(&size, 1);
    require(!Reads || size <= bytes_.size(), "the executor delivered a damaged message");
    return size;
  }

  template <class Sequence>
  void sequence(Sequence& items) {
    items.resize(count(items.size()));
    if constexpr (std::is_arithmetic_v<typename Sequence::value_type>) {
      copy(items.data(), items.size());
    } else {
      for (auto& item : items) transfer(item);
    }
  }

  void transfer(std::string& text) { sequence(text); }
  template <class T>
  void transfer(std::vector<T>& items) {
    sequence(items);
  }
  template <class T, std::size_t Size>
  void transfer(std::array<T, Size>& items) {
    for (T& item : items) transfer(item);
  }
  template <class First, class Second>
  void transfer(std::pair<First, Second>& pair) {
    (*this)(pair.first, pair.second);
  }
  template <int Columns, int Order>
  void transfer(Eigen::Matrix<double, Eigen::Dynamic, Columns, Order>& matrix) {
    const auto rows = static_cast<Eigen::Index>(count(matrix.rows()));
    matrix.resize(rows, static_cast<Eigen::Index>(count(matrix.cols())));
    copy(matrix.data(), matrix.size());
  }
  template <class T>
  void transfer(T& value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      copy(&value, 1);
    } else {
      fields(*this, value);
    }
  }

  Bytes& bytes_;
  std::size_t position_ = 0;
};

// One function lists the fields for both directions, so it takes them unconst. Writing changes
// none.
template <class... Values>
std::string to_bytes(const Values&... values) {
  std::string bytes;
  Archive<false>{bytes}(const_cast<Values&>(values)...);  // NOLINT(*-const-cast)
  return bytes;
}

template <class... Values>
void from_bytes(const std::string& bytes, Values&... values) {
  Archive<true>{bytes}(values...);
}

}  // namespace bayesleaps
