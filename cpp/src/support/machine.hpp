#pragma once

namespace bayesleaps {

double installed_bytes();

// Whether the kernels of that name can run. Defined on x86-64 only.
bool has_avx2();
bool has_avx512();

}  // namespace bayesleaps
