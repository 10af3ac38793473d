// The top three of a large catalogue for each user, as in a two-tower model.
#include <glb_fast.h>
#include <stdio.h>
#include <stdlib.h>

enum { ITEMS = 5000, DIM = 8, SHOWN = 3, ROUNDS = 2000 };

static void check(glb_status status) {
  if (status == GLB_OK) return;
  fprintf(stderr, "%s\n", glb_last_error());
  exit(1);
}

static double uniform(void) { return 2.0 * rand() / RAND_MAX - 1; }

int main(void) {
  static float items[ITEMS * DIM];
  for (int n = 0; n < ITEMS * DIM; ++n) items[n] = (float)uniform();

  glb_bandit* bandit;
  glb_catalogue* catalogue;
  check(glb_create(DIM, NULL, &bandit));
  check(glb_reserve(bandit, ITEMS));
  check(glb_catalogue_create(bandit, (glb_features){.floats = items, .rows = ITEMS}, &catalogue));
  check(glb_catalogue_remove(catalogue, 17));  // sold out

  int clicks = 0;
  for (int round = 0; round < ROUNDS; ++round) {
    double user[DIM];
    for (int j = 0; j < DIM; ++j) user[j] = uniform();
    const glb_offer offer = {.catalogue = catalogue, .context = user};
    size_t best[SHOWN];
    size_t count;
    check(glb_offer_rank(bandit, &offer, SHOWN, best, &count));

    // Only the first feature matters to these users.
    const int clicked = user[0] * items[best[0] * DIM] > uniform();
    check(glb_offer_update(bandit, &offer, best[0], clicked, 1.0));
    clicks += clicked;
  }
  printf("%d clicks in %d rounds, where random items get half\n", clicks, ROUNDS);
  glb_catalogue_free(catalogue);
  glb_free(bandit);
  return clicks > 0.6 * ROUNDS ? 0 : 1;
}
