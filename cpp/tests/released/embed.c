// Learn which of three arms is clicked most, from C.
//
//   cc embed.c $(glb-fast config --cflags --libs) && ./a.out
#include <glb_fast.h>
#include <stdio.h>
#include <stdlib.h>

static void check(glb_status status) {
  if (status == GLB_OK) return;
  fprintf(stderr, "glb_fast: %s\n", glb_last_error());
  exit(1);
}

int main(void) {
  enum { kDim = 2, kArms = 3 };
  const double arms[kArms * kDim] = {1, 0, 0, 1, -1, 0};
  const double click_rates[kArms] = {0.3, 0.8, 0.7};

  glb_options options = glb_default_options();
  options.seeded = 1;
  glb_bandit* bandit;
  check(glb_create(kDim, &options, &bandit));  // or glb_load() what Python saved

  size_t arm = 0;
  for (int round = 0; round < 5000; ++round) {
    check(glb_select(bandit, arms, kArms, NULL, &arm));
    const int clicked = rand() < click_rates[arm] * RAND_MAX;
    check(glb_update(bandit, arms + arm * kDim, clicked, 1.0));
  }

  double rates[kArms];
  check(glb_predict(bandit, arms, kArms, rates));
  printf("estimated click rates: %.2f %.2f %.2f\n", rates[0], rates[1], rates[2]);
  glb_free(bandit);
  return rates[1] > rates[2] ? 0 : 1;
}
