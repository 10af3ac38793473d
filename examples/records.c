// A recommender on raw records. Once its two lists are made, no round allocates.
#include <glb_fast.h>
#include <stdio.h>
#include <stdlib.h>

static void check(glb_status status) {
  if (status != GLB_OK) {
    fprintf(stderr, "%s\n", glb_last_error());
    exit(1);
  }
}

int main(void) {
  const char* countries[] = {"PT", "SE", "JP"};
  const char* kinds[] = {"lamp", "rug", "chair"};
  glb_bandit* bandit;
  glb_config* config;
  check(glb_config_create(GLB_RECORD, 0, &config));
  check(glb_config_set(config, "epsilon", 0.05));
  check(glb_config_build(config, &bandit));
  glb_config_free(config);

  glb_records *user, *items;
  check(glb_records_create(bandit, &user));
  check(glb_records_create(bandit, &items));
  for (int n = 0; n < 3; ++n) {
    check(glb_records_text(items, "kind", kinds[n]));
    check(glb_records_number(items, "price", 19.9 + 10 * n));
    check(glb_records_end(items));
  }

  const glb_request request = {.context = user, .actions = items};
  int clicks = 0;
  for (size_t visit = 0; visit < 1000; ++visit) {
    check(glb_records_clear(user));
    check(glb_records_text(user, "country", countries[visit % 3]));
    check(glb_records_integer(user, "age", 18 + visit % 61));
    check(glb_records_end(user));

    size_t row;
    double probability;
    check(glb_record_sample(bandit, &request, &row, &probability));
    const int clicked = row == visit % 3;  // each country has its favourite
    check(glb_record_update(bandit, &request, row, clicked, 1, 0));
    clicks += clicked;
  }
  printf("%d clicks in 1000 visits\n", clicks);

  glb_records_free(user);
  glb_records_free(items);
  glb_free(bandit);
  return clicks < 900;
}
