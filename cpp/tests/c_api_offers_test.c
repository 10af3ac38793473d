// The C API's catalogues, offers and batches.
#include <glb_fast.h>
#include <string.h>

#include "check.h"

#define REFUSED(call, status, words) CHECK((call) == (status) && strstr(glb_last_error(), words))

enum { ARMS = 1000, DIM = 5, BATCH = 40 };

static float floats[ARMS * DIM];
static double doubles[ARMS * DIM];

static glb_bandit* trained(void) {
  glb_options options = glb_default_options();
  options.seeded = 1;
  glb_bandit* bandit;
  OK(glb_create(DIM, &options, &bandit));
  for (int row = 0; row < 400; ++row) OK(glb_update(bandit, &doubles[row * DIM], doubles[row * DIM] > 0, 1));
  return bandit;
}

static size_t largest(const double* numbers, size_t count) {
  size_t best = 0;
  for (size_t n = 1; n < count; ++n) best = numbers[n] > numbers[best] ? n : best;
  return best;
}

static void a_catalogue_in_context_is_the_products(void) {
  static double products[ARMS * DIM], expected[ARMS];
  const double context[DIM] = {2, -1, 0.5, 0, 3};
  for (int n = 0; n < ARMS * DIM; ++n) products[n] = doubles[n] * context[n % DIM];
  glb_bandit *bandit = trained(), *twin = trained();
  glb_catalogue* catalogue;
  OK(glb_catalogue_create(bandit, (glb_features){.floats = floats, .rows = ARMS - 10}, &catalogue));
  OK(glb_catalogue_append(catalogue, (glb_features){.doubles = &doubles[(ARMS - 10) * DIM], .rows = 10}));
  OK(glb_scores(twin, products, ARMS, expected));

  glb_offer offer = {.catalogue = catalogue, .context = context};
  const size_t first = largest(expected, ARMS);
  size_t best, count;
  OK(glb_offer_rank(bandit, &offer, 1, &best, &count));
  CHECK(count == 1 && best == first);
  OK(glb_catalogue_remove(catalogue, first));
  expected[first] = -HUGE_VAL;
  OK(glb_offer_rank(bandit, &offer, 1, &best, &count));
  CHECK(best == largest(expected, ARMS));
  OK(glb_catalogue_replace(catalogue, 7, (glb_features){.floats = &floats[first * DIM], .rows = 1}));
  OK(glb_offer_rank(bandit, &offer, 1, &best, &count));
  CHECK(best == 7);

  double scores[2], thetas[2][DIM];
  offer.rows = (const size_t[]){995, 3};
  offer.row_count = 2;
  OK(glb_offer_scores(bandit, &offer, scores));
  CHECK_NEAR(scores[0], expected[995]);
  CHECK_NEAR(scores[1], expected[3]);
  OK(glb_offer_update(bandit, &offer, 995, 1, 2));
  OK(glb_update(twin, &products[995 * DIM], 1, 2));
  OK(glb_state(bandit, 0, thetas[0], NULL, NULL));
  OK(glb_state(twin, 0, thetas[1], NULL, NULL));
  CHECK(memcmp(thetas[0], thetas[1], sizeof thetas[0]) == 0);

  offer.rows = (const size_t[]){ARMS, 3};
  REFUSED(glb_offer_select(bandit, &offer, &best), GLB_UNKNOWN_ARM, "rows");
  offer.rows = NULL;
  REFUSED(glb_offer_select(bandit, &offer, &best), GLB_INVALID_ARGUMENT, "rows must not be NULL");
  offer = (glb_offer){.catalogue = catalogue, .features = {.floats = floats, .rows = 2}};
  REFUSED(glb_offer_select(bandit, &offer, &best), GLB_INVALID_ARGUMENT, "not both");
  offer.catalogue = NULL;
  REFUSED(glb_offer_update(bandit, &offer, 2, 1, 1), GLB_UNKNOWN_ARM, "arm");
  REFUSED(glb_catalogue_remove(catalogue, ARMS), GLB_UNKNOWN_ARM, "row");
  glb_catalogue_free(catalogue);
  glb_free(bandit);
  glb_free(twin);
}

static void a_batch_is_a_loop(size_t threads) {
  glb_bandit *bandit = trained(), *twin = trained();
  glb_catalogue* catalogue;
  OK(glb_catalogue_create(bandit, (glb_features){.doubles = doubles, .rows = ARMS}, &catalogue));
  glb_offer offers[BATCH];
  for (int n = 0; n < BATCH; ++n)
    offers[n] = (glb_offer){.catalogue = catalogue, .context = &doubles[n * DIM]};

  size_t selected[BATCH], sampled[BATCH], arm;
  double chances[BATCH], chance;
  offers[9].mask = (const uint8_t[ARMS]){0};
  REFUSED(glb_offer_select_many(bandit, offers, BATCH, threads, selected), GLB_INVALID_ARGUMENT, "9");
  offers[9].mask = NULL;
  OK(glb_offer_select_many(bandit, offers, BATCH, threads, selected));
  OK(glb_offer_sample_many(bandit, offers, BATCH, threads, sampled, chances));
  for (int n = 0; n < BATCH; ++n) {
    OK(glb_offer_select(twin, &offers[n], &arm));
    CHECK(arm == selected[n]);
  }
  for (int n = 0; n < BATCH; ++n) {
    OK(glb_offer_sample(twin, &offers[n], &arm, &chance));
    CHECK(arm == sampled[n] && chance == chances[n]);
  }
  glb_catalogue_free(catalogue);
  glb_free(bandit);
  glb_free(twin);
}

static void a_record_in_one_call_is_that_of_many(void) {
  glb_bandit* bandit;
  glb_records *items, *other;
  OK(glb_record_create(NULL, &bandit));
  OK(glb_records_create(bandit, &items));
  OK(glb_records_create(bandit, &other));
  const char line[] = "id,price,look,a17b";
  glb_field fields[] = {{.name = line, .name_size = 2, .text = line + 14, .size = 3},
                        {.name = line + 3, .name_size = 5, .number = INFINITY},
                        {.name = line + 9, .name_size = 4, .numbers = doubles, .size = 3}};
  REFUSED(glb_records_add(items, fields, 3), GLB_INVALID_ARGUMENT, "price");
  OK(glb_records_add(items, fields, 0));
  fields[1].number = 9.5;
  OK(glb_records_add(items, fields, 3));
  OK(glb_records_text(other, "id", "a17"));
  OK(glb_records_number(other, "price", 9.5));
  OK(glb_records_numbers(other, "look", doubles, 3));
  OK(glb_records_end(other));

  glb_offer offer = {.actions = items};
  double means[2];
  size_t row;
  for (int n = 0; n < 20; ++n) OK(glb_offer_update(bandit, &offer, n % 2, n % 2, 1));
  OK(glb_offer_predict(bandit, &offer, means));
  CHECK(means[0] < means[1]);
  OK(glb_records_replace(items, 0, other));
  OK(glb_offer_predict(bandit, &offer, means));
  CHECK(means[0] == means[1]);
  OK(glb_records_remove(items, 0));
  OK(glb_offer_select_many(bandit, &offer, 1, 2, &row));
  CHECK(row == 1);
  offer.context = doubles;
  REFUSED(glb_offer_select(bandit, &offer, &row), GLB_INVALID_ARGUMENT, "no features");
  glb_records_free(items);
  glb_records_free(other);
  glb_free(bandit);
}

int main(void) {
  for (int n = 0; n < ARMS * DIM; ++n) doubles[n] = floats[n] = (float)sin(1.0 * n * n);
  a_catalogue_in_context_is_the_products();
  a_batch_is_a_loop(1);
  a_batch_is_a_loop(3);
  a_record_in_one_call_is_that_of_many();
  return 0;
}
