#include <cstdlib>
#include <string>
#include <vector>

#include "bayesleaps/error.hpp"
#include "bayesleaps/search.hpp"
#include "kernels/table.hpp"
#include "support/machine.hpp"

namespace bayesleaps {
namespace kernels {

namespace baseline {
extern const Table kTable;
}
namespace avx2 {
extern const Table kTable;
}
namespace avx512 {
extern const Table kTable;
}

namespace {

std::vector<const Table*> supported() {
  std::vector<const Table*> tables;
#ifdef BAYESLEAPS_X86
  if (has_avx512()) tables.push_back(&avx512::kTable);
  if (has_avx2()) tables.push_back(&avx2::kTable);
#endif
  tables.push_back(&baseline::kTable);
  return tables;
}

const Table* choose() {
  const char* wanted = std::getenv("BAYESLEAPS_ISA");  // NOLINT(concurrency-mt-unsafe)
  for (const Table* candidate : supported()) {
    if (wanted == nullptr || std::string(wanted) == candidate->name) return candidate;
  }
  throw InputError("BAYESLEAPS_ISA names an instruction set that this machine cannot run");
}

}  // namespace

const Table& table() {
  static const Table* const chosen = choose();
  return *chosen;
}

}  // namespace kernels

std::vector<std::string> instruction_sets() {
  std::vector<std::string> names;
  for (const auto* candidate : kernels::supported()) names.emplace_back(candidate->name);
  return names;
}

}  // namespace bayesleaps
