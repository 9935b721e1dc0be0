#pragma once

#include <memory>
#include <string>

#include "search/engine.hpp"

namespace bayesleaps {

inline constexpr const char* kLinearFamily = "gaussian";

class LinearRegression final : public Regression {
 public:
  // Throws if the reduction's response leaves nothing to explain.
  explicit LinearRegression(std::shared_ptr<const Reduction> reduction);
  explicit LinearRegression(const std::string& message);

  [[nodiscard]] std::string family() const override { return kLinearFamily; }
  [[nodiscard]] const Reduction& reduction() const override { return *reduction_; }
  [[nodiscard]] Evidence usual_evidence() const override { return Evidence::zellner_siow(); }
  [[nodiscard]] std::unique_ptr<const Engine> make_engine(
      const SearchOptions& options) const override;
  [[nodiscard]] std::string to_message() const override;

 private:
  std::shared_ptr<const Reduction> reduction_;
};

}  // namespace bayesleaps
