// The C API, from C. The argument is a folder of snapshots that Python wrote.
#include <glb_fast.h>
#include <string.h>

#include "check.h"

static const double arms[] = {1, 0, 0.6, 0.8, 0, 1};

// The paper's step with η = 2, λ = 1 and S = 1, for which the values below were worked out.
static glb_options worked_options(void) {
  glb_options options = glb_default_options();
  options.tuning = GLB_THEOREM;
  options.norm_bound = options.regularization = 1;
  return options;
}

static void check_worked_state(const glb_bandit* bandit, size_t model) {
  double theta[2], precision[4];
  OK(glb_state(bandit, model, theta, precision, NULL));
  CHECK_NEAR(theta[0], 0.9468769);
  CHECK_NEAR(theta[1], -0.3215963);
  CHECK_NEAR(precision[1], 0.0992271);
}

static void every_kind_takes_the_same_logistic_steps(void) {
  const glb_options options = worked_options();
  const double rewards[] = {1, 1, 0};
  const double zero[] = {0, 0};
  const double payoffs[] = {0, 1};
  glb_bandit* bandits[5];
  OK(glb_create(2, &options, &bandits[GLB_SHARED]));
  OK(glb_contextual_create(2, NULL, 2, 0, &options, &bandits[GLB_CONTEXTUAL]));
  OK(glb_dueling_create(2, &options, &bandits[GLB_DUELING]));
  OK(glb_multinomial_create(2, payoffs, 2, &options, &bandits[GLB_MULTINOMIAL]));
  OK(glb_assortment_create(2, 1, &options, &bandits[GLB_ASSORTMENT]));
  OK(glb_update_many(bandits[GLB_SHARED], arms, 3, rewards, NULL));
  for (int n = 0; n < 3; ++n) {
    const double* x = arms + 2 * n;
    OK(glb_contextual_update(bandits[GLB_CONTEXTUAL], x, 1, rewards[n], 1));
    OK(glb_dueling_update(bandits[GLB_DUELING], x, zero, rewards[n], 1));
    OK(glb_multinomial_update(bandits[GLB_MULTINOMIAL], x, (size_t)rewards[n], 1));
    OK(glb_assortment_update(bandits[GLB_ASSORTMENT], x, 1, rewards[n] > 0 ? 0 : GLB_NO_PURCHASE, 1));
  }

  const double chance = 1 / (1 + exp(-0.9468769));
  double out[2];
  size_t first, second;
  OK(glb_predict(bandits[GLB_SHARED], arms, 1, out));
  CHECK_NEAR(out[0], chance);
  OK(glb_dueling_predict(bandits[GLB_DUELING], arms, zero, out));
  CHECK_NEAR(out[0], chance);
  OK(glb_multinomial_predict(bandits[GLB_MULTINOMIAL], arms, 1, out));
  CHECK_NEAR(out[1], chance);
  OK(glb_assortment_predict(bandits[GLB_ASSORTMENT], arms, 1, out));
  CHECK_NEAR(out[0], chance);
  OK(glb_dueling_best(bandits[GLB_DUELING], arms, 3, NULL, &first));
  CHECK(first == 0);
  OK(glb_dueling_select(bandits[GLB_DUELING], arms, 3, NULL, &first, &second));
  CHECK(first == 0 && second == 2);
  OK(glb_dueling_query(bandits[GLB_DUELING], arms, 3, NULL, &first, &second));
  CHECK(first == 0 && second == 2);
  OK(glb_assortment_select(bandits[GLB_ASSORTMENT], arms, 3, (const double[]){1, 9, 1}, NULL, &first,
                           &second));
  CHECK(first == 1 && second == 1);

  for (int kind = 0; kind < 5; ++kind) {
    glb_info info;
    OK(glb_describe(bandits[kind], &info));
    CHECK(info.kind == kind && info.rounds == 3 && info.coefficients == 2 && !info.guaranteed);
    int64_t changes = -1;
    OK(glb_changes(bandits[kind], &changes));
    CHECK(changes == 0);
    check_worked_state(bandits[kind], kind == GLB_CONTEXTUAL);
    CHECK(glb_update(bandits[kind], arms, 1, 1) == (kind == GLB_SHARED ? GLB_OK : GLB_WRONG_KIND));
    glb_free(bandits[kind]);
  }
}

static void serving_calls_agree_with_ridge_regression(void) {
  glb_options options = glb_default_options();
  options.family = GLB_GAUSSIAN;
  options.regularization = options.dispersion = options.radius = 1;
  options.epsilon = 0.2;
  glb_bandit *bandit, *merged;
  OK(glb_create(2, &options, &bandit));
  OK(glb_update(bandit, arms, 2, 3));  // θ = (1.5, 0) and H = diag(4, 1)

  const uint8_t mask[] = {0, 1, 1};
  double values[3], highs[3], chance;
  size_t best[3], count;
  OK(glb_scores(bandit, arms, 3, values));
  CHECK_NEAR(values[0], 2);
  OK(glb_interval(bandit, arms, 3, values, highs));
  CHECK_NEAR(highs[2], 1.959964);
  OK(glb_rank(bandit, arms, 3, mask, 3, best, &count));
  CHECK(count == 2 && best[0] == 1 && best[1] == 2);
  OK(glb_probabilities(bandit, arms, 3, mask, values));
  CHECK_NEAR(values[1], 0.9);
  OK(glb_sample(bandit, arms, 3, mask, best, &chance));
  CHECK(chance == values[best[0]] && mask[best[0]]);

  OK(glb_merge((const glb_bandit*[]){bandit, bandit}, 2, NULL, &merged));
  OK(glb_predict(merged, arms, 1, values));
  CHECK_NEAR(values[0], 12.0 / 7);
  glb_free(bandit);
  glb_free(merged);
}

static void failures_name_their_cause_and_change_nothing(void) {
  glb_options options = glb_default_options();
  glb_bandit *bandit, *other;
  options.radius = NAN;
  CHECK(glb_create(2, &options, &bandit) == GLB_INVALID_ARGUMENT && !bandit &&
        strstr(glb_last_error(), "radius"));
  CHECK(glb_create(5000, NULL, &bandit) == GLB_OVER_LIMIT);
  CHECK(glb_create((size_t)-1, NULL, &bandit) != GLB_OK);
  CHECK(glb_load("absent.glb", &bandit) == GLB_IO_ERROR);
  OK(glb_create(2, NULL, &bandit));

  static char before[4096], after[4096];
  static double many[2 * 2000];
  size_t size, arm;
  OK(glb_to_bytes(bandit, before, sizeof before, &size));
  CHECK(glb_update(bandit, arms, 2, 1) == GLB_INVALID_ARGUMENT && strstr(glb_last_error(), "[0, 1], got 2"));
  CHECK(glb_update_many(bandit, arms, 3, (const double[]){1, 1, NAN}, NULL) == GLB_INVALID_ARGUMENT);
  CHECK(strstr(glb_last_error(), "row 2"));
  CHECK(glb_update(NULL, arms, 1, 1) == GLB_INVALID_ARGUMENT);
  CHECK(glb_select(bandit, arms, 3, NULL, NULL) == GLB_INVALID_ARGUMENT);
  CHECK(glb_select(bandit, arms, 0, NULL, &arm) == GLB_INVALID_ARGUMENT);
  CHECK(glb_select(bandit, many, 2000, NULL, &arm) == GLB_OVER_LIMIT);
  CHECK(glb_to_bytes(bandit, after, 10, &size) == GLB_OVER_LIMIT);
  OK(glb_to_bytes(bandit, after, sizeof after, &size));
  CHECK(memcmp(before, after, size) == 0);
  CHECK(glb_from_bytes(after, size - 1, &other) == GLB_BAD_SNAPSHOT);

  OK(glb_reserve(bandit, 2000));
  OK(glb_select(bandit, many, 2000, NULL, &arm));
  glb_free(bandit);
  glb_free(NULL);
}

static void a_model_from_python_is_served_with_its_labels(const char* folder) {
  char path[4096];
  snprintf(path, sizeof path, "%s/ContextualBandit-practical.glb", folder);
  glb_bandit* bandit;
  glb_label label;
  const char* metadata;
  size_t arm;
  OK(glb_load(path, &bandit));
  OK(glb_metadata(bandit, &metadata));
  CHECK(strcmp(metadata, "café") == 0);
  OK(glb_set_option(bandit, "confidence_scale", 0));  // after so few rounds it would still explore
  OK(glb_select(bandit, (const double[]){0.1, 0.2, 0.3}, 1, NULL, &arm));
  OK(glb_contextual_label(bandit, arm, &label));
  CHECK(strcmp(label.text, "a") == 0);  // the only arm that was ever rewarded

  OK(glb_contextual_add_arm(bandit, (glb_label){"new", 0}));
  OK(glb_contextual_remove_arm(bandit, (glb_label){NULL, 7}));
  CHECK(glb_contextual_find(bandit, (glb_label){NULL, 7}, &arm) == GLB_UNKNOWN_ARM);
  OK(glb_save(bandit, "c_api_test.glb"));
  glb_free(bandit);
  OK(glb_load("c_api_test.glb", &bandit));
  OK(glb_contextual_find(bandit, (glb_label){"new", 0}, &arm));
  CHECK(arm == 3);
  glb_free(bandit);
}

static void the_build_suits_the_processor(void) {
  const char* forced = getenv("GLB_FAST_ISA");
  int avx2 = 0;
#ifdef GLB_FAST_HAS_AVX2
  avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
  if (forced && strcmp(forced, "baseline") == 0) avx2 = 0;
  CHECK(strcmp(glb_instruction_set(), avx2 ? "avx2" : "baseline") == 0);
}

static int same_snapshot(const glb_bandit* a, const glb_bandit* b) {
  static char ours[4096], theirs[4096];
  size_t size, other_size;
  OK(glb_to_bytes(a, ours, sizeof ours, &size));
  OK(glb_to_bytes(b, theirs, sizeof theirs, &other_size));
  return size == other_size && memcmp(ours, theirs, size) == 0;
}

static void a_config_builds_what_the_fixed_options_do(void) {
  const glb_label labels[] = {{"a", 0}, {NULL, 7}};
  const double payoffs[] = {0, 1, 5};
  glb_options options = worked_options();
  options.seeded = 1;
  options.seed = 9;
  options.explore = GLB_THOMPSON;
  options.half_life = 50;
  const char* names[] = {"tuning", "norm_bound", "regularization", "seed", "explore", "half_life", "radius"};
  const double values[] = {GLB_THEOREM, 1, 1, 9, GLB_THOMPSON, 50, GLB_AUTO};
  glb_bandit *expected[5], *built;
  OK(glb_create(2, &options, &expected[GLB_SHARED]));
  OK(glb_contextual_create(2, labels, 2, 1, &options, &expected[GLB_CONTEXTUAL]));
  OK(glb_dueling_create(2, &options, &expected[GLB_DUELING]));
  OK(glb_multinomial_create(2, payoffs, 3, &options, &expected[GLB_MULTINOMIAL]));
  OK(glb_assortment_create(2, 4, &options, &expected[GLB_ASSORTMENT]));

  for (int kind = 0; kind < 5; ++kind) {
    glb_config* config;
    OK(glb_config_create(kind, 2, &config));
    for (int n = 0; n < 7; ++n) OK(glb_config_set(config, names[n], values[n]));
    // Each kind takes its own arguments, and no other's.
    CHECK((glb_config_set_labels(config, labels, 2) == GLB_OK) == (kind == GLB_CONTEXTUAL));
    CHECK((glb_config_set_payoffs(config, payoffs, 3) == GLB_OK) == (kind == GLB_MULTINOMIAL));
    CHECK((glb_config_set(config, "size", 4) == GLB_OK) == (kind == GLB_ASSORTMENT));
    OK(glb_config_build(config, &built));
    glb_config_free(config);
    CHECK(same_snapshot(built, expected[kind]));
    for (int n = 0; n < 7; ++n) {
      double value;
      OK(glb_get_option(built, names[n], &value));
      CHECK(value == values[n]);
    }
    glb_free(built);
    glb_free(expected[kind]);
  }
}

static void a_config_refuses_by_name_and_can_be_mended(void) {
  glb_config* config;
  glb_bandit* bandit;
  glb_info info;
  CHECK(glb_config_create(GLB_RECORD + 1, 2, &config) == GLB_INVALID_ARGUMENT && !config);
  for (int kind = 0; kind < 5; ++kind) {  // three kinds need more than a dim
    OK(glb_config_create(kind, 2, &config));
    CHECK((glb_config_build(config, &bandit) == GLB_OK) == (kind == GLB_SHARED || kind == GLB_DUELING));
    glb_free(bandit);
    glb_config_free(config);
  }
  OK(glb_config_create(GLB_CONTEXTUAL, 2, &config));
  CHECK(glb_config_set(config, "alpha", 1) == GLB_INVALID_ARGUMENT && strstr(glb_last_error(), "alpha"));
  CHECK(glb_config_set(config, NULL, 1) == GLB_INVALID_ARGUMENT);
  const char* whole[] = {"family", "arms", "intercept", "seed"};
  const double bad[] = {-1, 1.5, NAN, 1e300};
  for (int n = 0; n < 16; ++n) {
    CHECK(glb_config_set(config, whole[n / 4], bad[n % 4]) != GLB_OK &&
          strstr(glb_last_error(), whole[n / 4]));
  }
  OK(glb_config_set(config, "arms", 3));
  OK(glb_config_set(config, "intercept", 0));
  OK(glb_config_set(config, "tuning", GLB_CERTIFIED));
  CHECK(glb_config_build(config, &bandit) == GLB_INVALID_ARGUMENT && strstr(glb_last_error(), "norm_bound"));
  OK(glb_config_set(config, "norm_bound", 1));
  OK(glb_config_build(config, &bandit));
  OK(glb_describe(bandit, &info));
  CHECK(info.models == 3 && info.coefficients == 2 && info.guaranteed);
  glb_free(bandit);
  glb_config_free(config);
  glb_config_free(NULL);
}

static glb_bandit* ridge(size_t dim) {
  glb_options options = glb_default_options();
  options.family = GLB_GAUSSIAN;
  options.seeded = 1;
  options.regularization = options.dispersion = options.radius = 1;
  glb_bandit* bandit;
  OK(glb_create(dim, &options, &bandit));
  return bandit;
}

static void three_options_can_change(void) {
  glb_bandit* bandit = ridge(1);
  glb_bandit* before;
  const double line[] = {1, -1};
  double values[2];
  OK(glb_update(bandit, line, 2, 3));  // θ = 1.5 and H = 4
  OK(glb_set_option(bandit, "confidence_scale", 3));
  OK(glb_scores(bandit, line, 2, values));
  CHECK_NEAR(values[0], 3);
  OK(glb_set_option(bandit, "epsilon", 0.5));
  OK(glb_probabilities(bandit, line, 2, NULL, values));
  CHECK_NEAR(values[1], 0.25);
  const double half_lives[] = {1, GLB_AUTO};
  const double precisions[] = {1 + 3 / 2.0 + 1, 1 + 3 / 2.0 + 2};
  for (int n = 0; n < 2; ++n) {
    OK(glb_set_option(bandit, "half_life", half_lives[n]));
    OK(glb_update(bandit, line, 2, 1));
    OK(glb_state(bandit, 0, NULL, values, NULL));
    CHECK_NEAR(values[0], precisions[n]);
  }

  OK(glb_clone(bandit, &before));
  CHECK(glb_set_option(bandit, "epsilon", 7) == GLB_INVALID_ARGUMENT && strstr(glb_last_error(), "got 7"));
  CHECK(glb_set_option(bandit, "half_life", NAN) == GLB_INVALID_ARGUMENT);
  CHECK(glb_set_option(bandit, "delta", 0.1) == GLB_INVALID_ARGUMENT);
  CHECK(glb_get_option(bandit, "alpha", values) == GLB_INVALID_ARGUMENT && strstr(glb_last_error(), "alpha"));
  CHECK(same_snapshot(bandit, before));
  glb_free(bandit);
  glb_free(before);
}

// Forty tosses between two equal arms.
static uint64_t tosses(glb_bandit* bandit) {
  uint64_t bits = 0;
  for (size_t n = 0, arm; n < 40; ++n) {
    OK(glb_select(bandit, (const double[]){1, 1}, 2, NULL, &arm));
    bits = 2 * bits + arm;
  }
  return bits;
}

static void attached_handles_share_a_model_but_no_stream_or_room(void) {
  glb_bandit* first = ridge(1);
  glb_bandit* untouched = ridge(1);
  glb_bandit* second;
  glb_bandit* third;
  OK(glb_attach(first, 1, &second));
  OK(glb_attach(second, 2, &third));
  const uint64_t of_seed_1 = tosses(second);
  CHECK(tosses(third) != of_seed_1);
  OK(glb_reseed(third, 1));
  CHECK(tosses(third) == of_seed_1);
  CHECK(same_snapshot(first, untouched) && same_snapshot(third, untouched));

  static double many[2000];
  size_t arm;
  OK(glb_reserve(second, 2000));
  OK(glb_select(second, many, 2000, NULL, &arm));
  CHECK(glb_select(first, many, 2000, NULL, &arm) == GLB_OVER_LIMIT);

  double mean;
  OK(glb_update(first, arms, 6, 1));
  glb_free(first);
  OK(glb_update(second, arms, 6, 1));
  glb_free(second);
  OK(glb_predict(third, arms, 1, &mean));
  CHECK_NEAR(mean, 4);
  glb_free(third);
  glb_free(untouched);
  CHECK(glb_attach(NULL, 0, &second) == GLB_INVALID_ARGUMENT && !second);
}

static void an_attached_handle_needs_room_for_added_arms(void) {
  glb_bandit *first, *second;
  double scores[3];
  OK(glb_contextual_create(2, NULL, 2, 1, NULL, &first));
  OK(glb_attach(first, 1, &second));
  OK(glb_contextual_add_arm(first, (glb_label){"new", 0}));
  CHECK(glb_scores(second, arms, 1, scores) == GLB_OVER_LIMIT);
  OK(glb_reserve(second, 3));
  OK(glb_scores(second, arms, 1, scores));
  glb_free(first);
  glb_free(second);
}

static void a_shared_history_is_told_from_separate_ones(void) {
  glb_bandit* a = ridge(1);
  glb_bandit* b = ridge(1);
  glb_bandit* copy;
  for (int n = 0; n < 50; ++n) {
    OK(glb_update(a, arms, sin(n), 1));
    OK(glb_update(b, arms, cos(n), 1));
  }
  OK(glb_clone(a, &copy));
  OK(glb_update(copy, arms, 1, 1));
  int shared;
  OK(glb_share_history((const glb_bandit*[]){a, b}, 2, &shared));
  CHECK(!shared);
  OK(glb_share_history((const glb_bandit*[]){a, b, copy}, 3, &shared));
  CHECK(shared);
  CHECK(glb_share_history((const glb_bandit*[]){a, NULL}, 2, &shared) == GLB_INVALID_ARGUMENT);
  glb_free(a);
  glb_free(b);
  glb_free(copy);
}

static void values_and_costs_decide_an_ab_test(void) {
  glb_bandit* bandit;
  OK(glb_contextual_create(0, NULL, 3, 1, NULL, &bandit));
  for (size_t n = 0; n < 3000; ++n) OK(glb_contextual_update(bandit, NULL, n % 3, 0.2 + 0.3 * (n % 3), 1));
  const double values[] = {10, 3, -1};
  const double costs[] = {0.8, 0, -1.5};
  const double bad[] = {0, NAN, 0}; /* worth 1.2, 1.5, 0.7 */
  size_t arm, order[3], count;
  double chance, chances[3];
  int64_t updates;
  OK(glb_select(bandit, NULL, 1, NULL, &arm));
  CHECK(arm == 2);
  OK(glb_select_valued(bandit, NULL, 1, NULL, values, NULL, &arm));
  CHECK(arm == 0);
  OK(glb_sample_valued(bandit, NULL, 1, NULL, values, costs, &arm, &chance));
  OK(glb_probabilities_valued(bandit, NULL, 1, NULL, values, costs, chances));
  CHECK(arm == 1 && chance == 1 && chances[1] == 1);
  OK(glb_rank_valued(bandit, NULL, 1, NULL, values, costs, 3, order, &count));
  CHECK(count == 3 && order[0] == 1 && order[1] == 0 && order[2] == 2);
  CHECK(glb_select_valued(bandit, NULL, 1, NULL, NULL, bad, &arm) == GLB_INVALID_ARGUMENT &&
        strstr(glb_last_error(), "costs"));
  OK(glb_contextual_count(bandit, 2, &updates));
  CHECK(updates == 1000 && glb_contextual_count(bandit, 3, &updates) == GLB_UNKNOWN_ARM);
  glb_free(bandit);
}

static void landmarks_follow_a_curve(void) {
  glb_config* config;
  glb_bandit* bandit;
  double landmarks, mean;
  OK(glb_config_create(GLB_CONTEXTUAL, 1, &config));
  OK(glb_config_set(config, "arms", 1));
  OK(glb_config_set(config, "family", GLB_GAUSSIAN));
  OK(glb_config_set(config, "landmarks", 16));
  OK(glb_config_build(config, &bandit));
  for (int n = 0; n < 1000; ++n) {
    const double x = (n * 37 % 101) / 25.0 - 2;
    OK(glb_contextual_update(bandit, &x, 0, x * x, 1));
  }
  for (double x = -1.5; x < 2; x += 0.5) {
    OK(glb_predict(bandit, &x, 1, &mean));
    CHECK(fabs(mean - x * x) < 0.05);
  }
  OK(glb_get_option(bandit, "landmarks", &landmarks));
  CHECK(landmarks == 16 && glb_predict(bandit, NULL, 1, &mean) == GLB_INVALID_ARGUMENT);
  glb_free(bandit);
  glb_config_free(config);
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  every_kind_takes_the_same_logistic_steps();
  serving_calls_agree_with_ridge_regression();
  failures_name_their_cause_and_change_nothing();
  a_model_from_python_is_served_with_its_labels(argv[1]);
  the_build_suits_the_processor();
  a_config_builds_what_the_fixed_options_do();
  a_config_refuses_by_name_and_can_be_mended();
  three_options_can_change();
  attached_handles_share_a_model_but_no_stream_or_room();
  an_attached_handle_needs_room_for_added_arms();
  a_shared_history_is_told_from_separate_ones();
  values_and_costs_decide_an_ab_test();
  landmarks_follow_a_curve();
  return 0;
}
