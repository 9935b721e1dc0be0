#pragma once

namespace bayesleaps {

double installed_bytes();
// The lesser of what the affinity mask and OMP_NUM_THREADS allow.
int allowed_threads();

// Whether the kernels of that name can run. Defined on x86-64 only.
bool has_avx2();
bool has_avx512();

}  // namespace bayesleaps
