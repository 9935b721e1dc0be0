#include <cstdio>
#include <cstdlib>
extern "C" {
double tune[32] = {0.4, 16.0, 3,   1, 2.0, 3, 0.5, 0.1, 1,   0.8, 2.5, 3, 1.5, 2,
                   12,  0.3,  0.6, 3, 2,   1, 10,  0.2, 1.0, 0.5, 0.3, 5, 4,   0.2};
static int tuned = [] {
  if (const char* t = getenv("TUNE")) {
    int i, n;
    double v;
    while (sscanf(t, "%d=%lf%n", &i, &v, &n) == 2) {
      tune[i] = v;
      t += n;
    }
  }
  return 0;
}();
}
