#include <cstdio>
#include <cstdlib>
extern "C" {
double tune[32] = {0.4, 16.0, 3, 1, 1.6, 5,    0.3, 0.1, 100.0, 0.8, 0.0002, 2,   1.5, 2,  12, 0.3,
                   0.6, 3,    1, 1, 10,  0.15, 1.0, 0.5, 0.3,   5,   4,      0.2, 512, 64, 24, 1.2};
__attribute__((visibility("default"))) int retune() {
  if (const char* t = getenv("TUNE")) {
    int i, n;
    double v;
    while (sscanf(t, "%d=%lf%n", &i, &v, &n) == 2) {
      tune[i] = v;
      t += n;
    }
  }
  return 0;
}
static int tuned = retune();
}
