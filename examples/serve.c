// A service in C: several threads decide on one model, while another learns from their rewards.
//
//   cc -pthread serve.c $(glb-fast config --cflags --libs) && ./a.out
#include <glb_fast.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { kDim = 2, kArms = 3, kDeciders = 4, kRequests = 5000 };
static const double arms[kArms * kDim] = {1, 0, 0, 1, -1, 0};
static const double click_rates[kArms] = {0.4, 0.8, 0.6};

typedef struct {
  size_t arm;
  double reward;
} Feedback;
static int queue[2];  // a pipe, which keeps small writes whole

static void check(glb_status status) {
  if (status == GLB_OK) return;
  fprintf(stderr, "glb_fast: %s\n", glb_last_error());
  exit(1);
}

static void* decide(void* handle) {
  unsigned visitors = (uintptr_t)handle;
  for (int request = 0; request < kRequests; ++request) {
    Feedback feedback;
    check(glb_select(handle, arms, kArms, NULL, &feedback.arm));
    feedback.reward = rand_r(&visitors) < click_rates[feedback.arm] * RAND_MAX;
    if (write(queue[1], &feedback, sizeof feedback) < 0) exit(1);
  }
  glb_free(handle);
  return NULL;
}

static void* learn(void* handle) {
  Feedback feedback;
  while (read(queue[0], &feedback, sizeof feedback) > 0) {
    check(glb_update(handle, arms + feedback.arm * kDim, feedback.reward, 1.0));
  }
  return NULL;
}

int main(void) {
  glb_bandit* bandit;
  check(glb_create(kDim, NULL, &bandit));
  check(glb_set_option(bandit, "epsilon", 0.1));
  if (pipe(queue) != 0) return 1;

  pthread_t deciders[kDeciders], learner;
  for (int t = 0; t < kDeciders; ++t) {
    glb_bandit* handle;  // the same model, with a random stream of its own
    check(glb_attach(bandit, /* seed */ t, &handle));
    if (pthread_create(&deciders[t], NULL, decide, handle) != 0) return 1;
  }
  if (pthread_create(&learner, NULL, learn, bandit) != 0) return 1;
  for (int t = 0; t < kDeciders; ++t) pthread_join(deciders[t], NULL);
  close(queue[1]);
  pthread_join(learner, NULL);

  double rates[kArms];
  check(glb_predict(bandit, arms, kArms, rates));
  printf("estimated click rates, on %s: %.2f %.2f %.2f\n", glb_instruction_set(), rates[0], rates[1],
         rates[2]);
  glb_free(bandit);
  return rates[1] > rates[2] ? 0 : 1;
}
