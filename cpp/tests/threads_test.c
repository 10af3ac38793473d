// The header's rule for threads, for ThreadSanitizer: each has a handle of its own, and may make any call on
// it.
#include <glb_fast.h>
#include <pthread.h>
#include <string.h>

#include "check.h"

enum { kThreads = 4, kRounds = 1000 };

static const double arms[] = {1, 0, 0, 1};

// Both arms are always taught together, so their means differ only in the middle of an update.
static void check_whole(glb_bandit* bandit) {
  double means[2];
  OK(glb_predict(bandit, arms, 2, means));
  CHECK(means[0] == means[1]);
}

static void check_copies(glb_bandit* bandit) {
  glb_bandit* copies[3];
  OK(glb_save(bandit, "threads_test.glb"));
  OK(glb_load("threads_test.glb", &copies[0]));
  OK(glb_clone(bandit, &copies[1]));
  OK(glb_attach(bandit, 0, &copies[2]));
  for (int n = 0; n < 3; ++n) {
    check_whole(copies[n]);
    glb_free(copies[n]);
  }
}

typedef struct {
  glb_bandit* bandit;
  const char* mistake;
} Worker;

static void* serve(void* argument) {
  const Worker* worker = argument;
  glb_bandit* bandit = worker->bandit;
  for (int round = 0; round < kRounds; ++round) {
    size_t arm;
    OK(glb_select(bandit, arms, 2, NULL, &arm));
    check_whole(bandit);
    OK(glb_update_many(bandit, arms, 2, (const double[]){round, round}, NULL));
    // Each thread has its own last error.
    CHECK(glb_update(bandit, arms, *worker->mistake == 'r' ? NAN : 1, -1) == GLB_INVALID_ARGUMENT);
    CHECK(strstr(glb_last_error(), worker->mistake));
    if (round % 100 > 0) continue;
    check_copies(bandit);
    OK(glb_set_option(bandit, "epsilon", (double)round / kRounds));
    OK(glb_reserve(bandit, 1024 + round));
    OK(glb_reseed(bandit, round));
  }
  return NULL;
}

int main(void) {
  glb_options options = glb_default_options();
  options.family = GLB_GAUSSIAN;
  options.regularization = options.dispersion = 1;
  Worker workers[kThreads];
  pthread_t threads[kThreads];
  for (int t = 0; t < kThreads; ++t) {  // the first handle serves too, with the stream that a snapshot saves
    OK(t == 0 ? glb_create(2, &options, &workers[0].bandit)
              : glb_attach(workers[0].bandit, t, &workers[t].bandit));
    workers[t].mistake = t % 2 ? "reward" : "weight";
  }
  for (int t = 0; t < kThreads; ++t) CHECK(pthread_create(&threads[t], NULL, serve, &workers[t]) == 0);
  for (int t = 0; t < kThreads; ++t) CHECK(pthread_join(threads[t], NULL) == 0);

  double precision[4];
  OK(glb_state(workers[0].bandit, 0, NULL, precision, NULL));
  CHECK_NEAR(precision[0], 1 + kThreads * kRounds);
  for (int t = 0; t < kThreads; ++t) glb_free(workers[t].bandit);
  return 0;
}
