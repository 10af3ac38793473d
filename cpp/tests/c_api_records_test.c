// The C API on records, and slates.
#include <glb_fast.h>
#include <string.h>

#include "check.h"

#define REFUSED(call, status, words) CHECK((call) == (status) && strstr(glb_last_error(), words))

static void keep_share_of_id(void* state, const char* context_field, const char* action_field, double share) {
  if (!context_field && action_field && strcmp(action_field, "id") == 0) *(double*)state = share;
}

// The worked value of tests/learners/test_records_learning.py, with ids that are numbers.
static void every_call_agrees_with_a_worked_value(void) {
  glb_config* config;
  glb_bandit *bandit, *loaded;
  glb_records* items;
  OK(glb_config_create(GLB_RECORD, 0, &config));
  OK(glb_config_set(config, "family", GLB_GAUSSIAN));
  OK(glb_config_set(config, "max_memory", 1 << 20));
  OK(glb_config_set(config, "confidence_scale", 0));
  OK(glb_config_set(config, "epsilon", 0.5));
  OK(glb_config_add_categorical(config, "id"));
  OK(glb_config_build(config, &bandit));
  OK(glb_records_create(bandit, &items));
  OK(glb_records_integer(items, "id", 1));
  OK(glb_records_end(items));
  OK(glb_records_number(items, "id", 2.0));
  OK(glb_records_end(items));
  OK(glb_record_update_many(bandit, NULL, items, (const double[]){5, 6}, NULL, NULL));
  OK(glb_save(bandit, "c_api_records_test.glb"));
  OK(glb_load("c_api_records_test.glb", &loaded));

  glb_request request = {.actions = items};
  double out[2];
  double highs[2];
  double share = 0;
  size_t rows[2], count;
  OK(glb_record_predict(loaded, &request, out));
  CHECK(fabs(out[0] - 5.5) < 1e-3 && fabs(out[1] - (5 + 1.4 / 2.4)) < 5e-3);
  OK(glb_record_scores(loaded, &request, highs));
  CHECK(highs[1] == out[1]);
  OK(glb_record_explain(loaded, &request, 1, keep_share_of_id, &share));
  CHECK(fabs(share - (out[1] - out[0])) < 1e-6);
  OK(glb_record_importance(loaded, keep_share_of_id, &share));
  CHECK_NEAR(share, 1);
  OK(glb_record_interval(loaded, &request, out, highs));
  CHECK(out[0] < 5 && highs[0] > 6);
  OK(glb_record_probabilities(loaded, &request, out));
  CHECK_NEAR(out[1], 0.75);
  OK(glb_record_sample_slate(loaded, &request, 5, rows, out, &count));
  CHECK(count == 2 && rows[0] + rows[1] == 1 && out[0] == (rows[0] ? 0.75 : 0.25) && out[1] == 1);
  request.costs = (const double[]){0, 1};
  OK(glb_record_rank(loaded, &request, 1, rows, &count));
  CHECK(count == 1 && rows[0] == 0);
  request.mask = (const uint8_t[]){0, 1};
  OK(glb_record_select(loaded, &request, rows));
  CHECK(rows[0] == 1);
  OK(glb_record_table_load(loaded, out));
  OK(glb_get_option(loaded, "max_memory", highs));
  CHECK(out[0] > 0 && out[0] < 0.001 && highs[0] == 1 << 20);
  glb_records_free(items);
  glb_config_free(config);
  glb_free(bandit);
  glb_free(loaded);
}

static void mistakes_are_named_and_can_be_mended(void) {
  glb_bandit *bandit, *dense;
  glb_records* items;
  glb_options options = glb_default_options();
  options.explore = GLB_THOMPSON;
  REFUSED(glb_record_create(&options, &bandit), GLB_INVALID_ARGUMENT, "options of a RecordBandit");
  OK(glb_record_create(NULL, &bandit));
  OK(glb_create(1, NULL, &dense));
  REFUSED(glb_records_create(dense, &items), GLB_WRONG_KIND, "another kind");
  OK(glb_records_create(bandit, &items));
  const glb_request request = {.actions = items};
  double number = 1;
  size_t row;
  REFUSED(glb_scores(bandit, &number, 1, &number), GLB_WRONG_KIND, "another kind");
  REFUSED(glb_state(bandit, 0, &number, NULL, NULL), GLB_WRONG_KIND, "another kind");
  REFUSED(glb_record_select(bandit, NULL, &row), GLB_INVALID_ARGUMENT, "NULL");
  REFUSED(glb_records_close(items), GLB_INVALID_ARGUMENT, "be open");
  OK(glb_records_open(items, "size"));
  REFUSED(glb_records_number(items, "cm", INFINITY), GLB_INVALID_ARGUMENT, "'size.cm'");
  OK(glb_records_numbers(items, "cm", (const double[]){1, 2}, 2));
  REFUSED(glb_records_end(items), GLB_INVALID_ARGUMENT, "be closed");
  OK(glb_records_close(items));
  REFUSED(glb_record_select(bandit, &request, &row), GLB_INVALID_ARGUMENT, "at least 1");
  OK(glb_records_end(items));
  OK(glb_records_number(items, "price", 1));
  OK(glb_records_number(items, "price", 2));
  REFUSED(glb_record_select(bandit, &request, &row), GLB_INVALID_ARGUMENT, "ended");
  REFUSED(glb_records_end(items), GLB_INVALID_ARGUMENT, "'price'");
  REFUSED(glb_record_update(bandit, &request, 1, 1, 1, 0), GLB_UNKNOWN_ARM, "row");
  OK(glb_record_update(bandit, &request, 0, 1, 1, 2));
  glb_records_free(items);
  glb_free(bandit);
  glb_free(dense);
}

static void equal_rows_fill_a_slate_evenly(void) {
  glb_bandit* bandit;
  size_t arms[3], count;
  double chances[3];
  OK(glb_create(1, NULL, &bandit));
  OK(glb_sample_slate(bandit, (const double[]){1, 1, 1}, 3, (const uint8_t[]){1, 0, 1}, NULL, NULL, 3, arms,
                      chances, &count));
  CHECK(count == 2 && arms[0] + arms[1] == 2 && chances[0] == 0.5 && chances[1] == 1);
  glb_free(bandit);
}

int main(void) {
  every_call_agrees_with_a_worked_value();
  mistakes_are_named_and_can_be_mended();
  equal_rows_fill_a_slate_evenly();
  return 0;
}
