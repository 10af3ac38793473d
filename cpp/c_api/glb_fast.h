/* glb_fast: generalized linear bandits that learn in one pass. The C API; link with -lglb_fast.
 *
 *   glb_bandit* bandit;
 *   glb_create(dim, NULL, &bandit);
 *   glb_select(bandit, arms, count, NULL, &arm);
 *   glb_update(bandit, arms + arm * dim, reward, 1.0);
 *   glb_free(bandit);
 *
 * Errors   Every call that can fail returns a glb_status. One that fails leaves the bandit, its random
 *          stream included, as it was, and glb_last_error() names the cause. No C++ exception escapes.
 * Arrays   Features are doubles, dim to a row, one row after the other. The library keeps no pointer that
 *          it is given. Outputs come last, in memory of the caller's. No pointer may be NULL unless its
 *          call says so.
 * Masks    One byte for each arm, non-zero where the arm is allowed. NULL allows all.
 * Weights  1 is an ordinary observation, and 0 skips it. An array of weights may be NULL, for all 1.
 * Offers   A glb_offer says all that a decision can be asked: floats, prepared catalogues, candidates and
 *          contexts too. Its calls come last, and the others are short for them.
 * Memory   Deciding and learning never allocate. A bandit has room for 1024 arms a call; glb_reserve()
 *          makes more.
 * Threads  Use one handle from one thread at a time, and give each other thread its own by glb_attach().
 *          Any number of them then decide on the model at once, and never see half an update. An update
 *          waits for the decisions that have begun, and no later ones. Saving holds up updates alone.
 *          Adding or removing an arm changes positions and the sizes of arrays, so no other handle may be in
 *          use meanwhile.
 */
#ifndef GLB_FAST_H
#define GLB_FAST_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct glb_bandit glb_bandit;

typedef enum {
  GLB_OK = 0,
  GLB_INVALID_ARGUMENT = 1, /* a NULL pointer, a NaN, a reward or an option out of range */
  GLB_WRONG_KIND = 2,       /* the call is for another kind of bandit */
  GLB_UNKNOWN_ARM = 3,
  GLB_OVER_LIMIT = 4,   /* past a stated limit, or more arms than were reserved */
  GLB_BAD_SNAPSHOT = 5, /* cut, altered, oversized or of a newer format */
  GLB_IO_ERROR = 6,
  GLB_OUT_OF_MEMORY = 7,
  GLB_INTERNAL_ERROR = 8
} glb_status;

/* Why this thread's last failed call failed. Valid until its next failure. */
const char* glb_last_error(void);

/* "avx2" or "baseline": the build that was picked when the library loaded. Setting the environment variable
 * GLB_FAST_ISA to "baseline" forces that one. */
const char* glb_instruction_set(void);

/* ---- Making a bandit. Free what these give with glb_free(). ------------------------------------- */

enum { GLB_LOGISTIC = 0, GLB_POISSON = 1, GLB_GAUSSIAN = 2 }; /* rewards in [0, 1], counts, any reals */
enum { GLB_PRACTICAL = 0, GLB_THEOREM = 1, GLB_CERTIFIED = 2 };
enum { GLB_UCB = 0, GLB_THOMPSON = 1 };
enum {
  GLB_SHARED = 0,
  GLB_CONTEXTUAL = 1,
  GLB_DUELING = 2,
  GLB_MULTINOMIAL = 3,
  GLB_ASSORTMENT = 4,
  GLB_RECORD = 5
};

#define GLB_AUTO (-1e308) /* leaves an option to the tuning */

/* Start from glb_default_options(). Wherever options are taken, NULL means those defaults. */
typedef struct {
  int family;              /* GLB_LOGISTIC */
  int tuning;              /* GLB_PRACTICAL takes raw features; the others have a proof and need norm_bound */
  int explore;             /* GLB_UCB */
  int seeded;              /* 0: take a seed from the operating system */
  uint64_t seed;           /* used if seeded */
  double norm_bound;       /* GLB_AUTO; a bound on the length of the true parameter */
  double regularization;   /* GLB_AUTO; the prior's precision */
  double step_size;        /* GLB_AUTO */
  double radius;           /* GLB_AUTO; a fixed multiple of the width, as LinUCB's alpha */
  double dispersion;       /* GLB_AUTO; the noise variance of Gaussian rewards */
  double half_life;        /* GLB_AUTO: no forgetting; else in updates */
  double confidence_scale; /* 1; multiplies the radius, so 0 is greedy */
  double delta;            /* 0.05; failure level of the confidence set and of intervals */
  double epsilon;          /* 0; share of decisions spread evenly over the allowed arms */
} glb_options;

glb_options glb_default_options(void);

/* The name of a contextual bandit's arm: UTF-8 text, or the number where text is NULL. */
typedef struct {
  const char* text;
  int64_t number;
} glb_label;

/* GLB_SHARED: one model, over arms that are rows of features. */
glb_status glb_create(size_t dim, const glb_options* options, glb_bandit** bandit);
/* A model for each arm, over one context. NULL labels number the arms from 0. With a dim of 0 it is a
 * plain A/B test, and a context may be NULL. */
glb_status glb_contextual_create(size_t dim, const glb_label* labels, size_t arms, int intercept,
                                 const glb_options* options, glb_bandit** bandit);
/* Preferences between pairs of rows. */
glb_status glb_dueling_create(size_t dim, const glb_options* options, glb_bandit** bandit);
/* Arms that yield one of several outcomes, each with its payoff. */
glb_status glb_multinomial_create(size_t dim, const double* payoffs, size_t outcomes,
                                  const glb_options* options, glb_bandit** bandit);
/* Offers of up to `size` items, of which a customer takes one or none. */
glb_status glb_assortment_create(size_t dim, size_t size, const glb_options* options, glb_bandit** bandit);

/* GLB_RECORD: raw records. Of the options it takes family, epsilon, confidence_scale, delta, half_life and
 * the seed. */
glb_status glb_record_create(const glb_options* options, glb_bandit** bandit);

/* The same by name. glb_options keeps its layout for ever, so later options will be offered here alone.
 *
 *   glb_config* config;
 *   glb_config_create(GLB_CONTEXTUAL, dim, &config);
 *   glb_config_set(config, "arms", 3);
 *   glb_config_set(config, "family", GLB_POISSON);
 *   glb_config_build(config, &bandit);
 *   glb_config_free(config);
 */
typedef struct glb_config glb_config;

glb_status glb_config_create(int kind, size_t dim, glb_config** config);
/* Takes the names in glb_options, where a "seed" up to 2^53 needs no `seeded`. A contextual bandit also has
 * "arms", a count, "intercept", 1 unless set to 0, and "landmarks", a count with which it follows curves. An
 * assortment has a "size". A record bandit has a dim of 0, and "max_memory" in bytes. */
glb_status glb_config_set(glb_config* config, const char* name, double value);
glb_status glb_config_set_labels(glb_config* config, const glb_label* labels, size_t arms);
glb_status glb_config_set_payoffs(glb_config* config, const double* payoffs, size_t outcomes);
/* Makes a field's numbers names. A nested field is given by its path, as "user.zip". */
glb_status glb_config_add_categorical(glb_config* config, const char* field);
/* Checks that the options go together. The config can be used again. */
glb_status glb_config_build(const glb_config* config, glb_bandit** bandit);
/* Takes NULL too. */
void glb_config_free(glb_config* config);

/* One more handle on the same model, for another thread. It has its own random stream, which no snapshot
 * saves, and its own room, at first as large as that of the first handle. The model lives until its last
 * handle is freed. */
glb_status glb_attach(const glb_bandit* original, uint64_t seed, glb_bandit** bandit);
/* An exact copy. With a seed, it repeats the original's random draws until glb_reseed(). */
glb_status glb_clone(const glb_bandit* original, glb_bandit** bandit);
/* One bandit from several trained apart, all copied from `base`, or from nothing if that is NULL. */
glb_status glb_merge(const glb_bandit* const* bandits, size_t count, const glb_bandit* base,
                     glb_bandit** bandit);
/* Sets *shared to whether some of them began with the same observations, which a merge without `base` would
 * count more than once. Ask before such a merge, as C gets no warning. */
glb_status glb_share_history(const glb_bandit* const* bandits, size_t count, int* shared);
/* A snapshot of any kind, written from C, C++ or Python. */
glb_status glb_load(const char* path, glb_bandit** bandit);
glb_status glb_from_bytes(const void* bytes, size_t size, glb_bandit** bandit);

/* Takes NULL too. */
void glb_free(glb_bandit* bandit);

/* ---- Any bandit --------------------------------------------------------------------------------- */

typedef struct {
  int kind;
  int family;
  int guaranteed; /* whether the options and the data so far leave the proof of coverage intact */
  size_t dim;
  size_t models;       /* a contextual bandit's arms, else 1 */
  size_t coefficients; /* of each model */
  size_t outcomes;     /* a multinomial bandit's payoffs, an assortment's size + 1, else 0 */
  int64_t rounds;
  int64_t alarms; /* times that the data contradicted the certified set: watch it, as C gets no warning */
} glb_info;

glb_status glb_describe(const glb_bandit* bandit, glb_info* info);
/* How often it has noticed that something it had learned no longer holds, and has followed. */
glb_status glb_changes(const glb_bandit* bandit, int64_t* changes);
/* One model's estimate (`coefficients` numbers, an intercept last), metric (the square of that many, in
 * cubic time) and radius. Each output may be NULL. Allocates. A record bandit has none. */
glb_status glb_state(const glb_bandit* bandit, size_t model, double* theta, double* precision,
                     double* radius);
/* "landmarks", "max_memory", or an option by its name in glb_options; GLB_AUTO if it was left to the tuning.
 */
glb_status glb_get_option(const glb_bandit* bandit, const char* name, double* value);
/* Changes "epsilon", "confidence_scale" or "half_life". */
glb_status glb_set_option(glb_bandit* bandit, const char* name, double value);
/* These two are of this handle alone. */
glb_status glb_reserve(glb_bandit* bandit, size_t arms);
glb_status glb_reseed(glb_bandit* bandit, uint64_t seed);
/* The text saved with the model. It lives as long as the bandit. */
glb_status glb_metadata(const glb_bandit* bandit, const char** text);

/* Atomic and flushed: the path always holds a whole snapshot. */
glb_status glb_save(const glb_bandit* bandit, const char* path);
/* Sets *size, and writes the snapshot if `bytes` is not NULL. GLB_OVER_LIMIT if it exceeds `capacity`. */
glb_status glb_to_bytes(const glb_bandit* bandit, void* bytes, size_t capacity, size_t* size);

/* ---- Any bandit but a record bandit ------------------------------------------------------------- */

/* `input` is `rows` arms or, for a contextual bandit, one context with rows = 1. An output with an entry
 * for each arm then has `models` entries, and an arm is a position among the labels. */

/* Each arm's optimistic score. Uses no randomness. */
glb_status glb_scores(glb_bandit* bandit, const double* input, size_t rows, double* scores);
/* The best k allowed arms by score, best first. *count is less than k if fewer are allowed. */
glb_status glb_rank(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask, size_t k,
                    size_t* arms, size_t* count);

/* ---- Shared, contextual and multinomial bandits ------------------------------------------------- */

glb_status glb_select(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask, size_t* arm);
/* The same policy, with the probability to log. */
glb_status glb_sample(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask, size_t* arm,
                      double* probability);
/* That policy's distribution: exact for UCB, and an estimate from 1000 draws for Thompson sampling. */
glb_status glb_probabilities(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                             double* probabilities);

/* These three and glb_rank() by worth: an arm's known value times its optimistic mean, less its known cost.
 * Where a value is negative, the optimistic mean is the lower bound. NULL values are all 1, and NULL costs
 * all 0. Update with the plain outcome. */
glb_status glb_select_valued(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                             const double* values, const double* costs, size_t* arm);
glb_status glb_sample_valued(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                             const double* values, const double* costs, size_t* arm, double* probability);
glb_status glb_probabilities_valued(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                                    const double* values, const double* costs, double* probabilities);
glb_status glb_rank_valued(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                           const double* values, const double* costs, size_t k, size_t* arms, size_t* count);

/* Up to k distinct arms, each drawn as glb_sample_valued() would from those that are left, and each one's
 * probability given the slots before it. *count is less than k if fewer are allowed. */
glb_status glb_sample_slate(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                            const double* values, const double* costs, size_t k, size_t* arms,
                            double* probabilities, size_t* count);

/* ---- Shared and contextual bandits -------------------------------------------------------------- */

/* Each arm's mean reward, and the ends of its interval at level delta. */
glb_status glb_predict(glb_bandit* bandit, const double* input, size_t rows, double* means);
glb_status glb_interval(glb_bandit* bandit, const double* input, size_t rows, double* lows, double* highs);

/* ---- One kind each. A batch is all or nothing. -------------------------------------------------- */

glb_status glb_update(glb_bandit* bandit, const double* x, double reward, double weight);
glb_status glb_update_many(glb_bandit* bandit, const double* xs, size_t rows, const double* rewards,
                           const double* weights);

glb_status glb_contextual_update(glb_bandit* bandit, const double* context, size_t arm, double reward,
                                 double weight);
/* The updates that an arm has had. */
glb_status glb_contextual_count(const glb_bandit* bandit, size_t arm, int64_t* updates);
/* Between positions and labels. The text lives until an arm is added or removed. */
glb_status glb_contextual_label(const glb_bandit* bandit, size_t arm, glb_label* label);
glb_status glb_contextual_find(const glb_bandit* bandit, glb_label label, size_t* arm);
/* A new arm comes last. Removing one moves the later ones up, so keep labels for late rewards. An attached
 * handle may need glb_reserve() for the new number of arms. */
glb_status glb_contextual_add_arm(glb_bandit* bandit, glb_label label);
glb_status glb_contextual_remove_arm(glb_bandit* bandit, glb_label label);

/* The best arm and its likeliest challenger, which are the same once nothing is left to ask. */
glb_status glb_dueling_select(glb_bandit* bandit, const double* arms, size_t rows, const uint8_t* mask,
                              size_t* leader, size_t* challenger);
/* The two arms whose duel would teach the most. */
glb_status glb_dueling_query(glb_bandit* bandit, const double* arms, size_t rows, const uint8_t* mask,
                             size_t* first, size_t* second);
glb_status glb_dueling_best(glb_bandit* bandit, const double* arms, size_t rows, const uint8_t* mask,
                            size_t* arm);
/* The chance that a beats b. */
glb_status glb_dueling_predict(glb_bandit* bandit, const double* a, const double* b, double* probability);
/* The outcome is 1 if a won, 0 if b won, and 0.5 for a draw. */
glb_status glb_dueling_update(glb_bandit* bandit, const double* a, const double* b, double outcome,
                              double weight);

/* Each outcome's probability: rows * outcomes numbers, one arm after the other. */
glb_status glb_multinomial_predict(glb_bandit* bandit, const double* arms, size_t rows,
                                   double* probabilities);
glb_status glb_multinomial_update(glb_bandit* bandit, const double* x, size_t outcome, double weight);

#define GLB_NO_PURCHASE (-1)

/* Writes up to `size` rows to `offer`, and sets *count. NULL revenues are all 1. */
glb_status glb_assortment_select(glb_bandit* bandit, const double* items, size_t rows, const double* revenues,
                                 const uint8_t* mask, size_t* offer, size_t* count);
/* Each offered item's chance of being taken. What is left of 1 is the chance of no purchase. */
glb_status glb_assortment_predict(glb_bandit* bandit, const double* offered, size_t rows,
                                  double* probabilities);
/* `chosen` is a row of `offered`, or GLB_NO_PURCHASE. */
glb_status glb_assortment_update(glb_bandit* bandit, const double* offered, size_t rows, ptrdiff_t chosen,
                                 double weight);

/* ---- Record bandits ----------------------------------------------------------------------------- */

/* A list of records, built field by field. Names and texts are UTF-8, and are copied.
 *
 *   glb_records_create(bandit, &items);
 *   glb_records_text(items, "id", "a17");
 *   glb_records_number(items, "price", 19.9);
 *   glb_records_end(items);
 *
 * One that is kept is a prepared catalogue, which threads may share, as may bandits with the same categorical
 * fields. One that is cleared keeps its memory. Building and deciding allocate only for a list of over about
 * 1,000 records or 8,000 values, and then only if it is larger than any before it, or to give one
 * that is kept a cache. */
typedef struct glb_records glb_records;

glb_status glb_records_create(const glb_bandit* bandit, glb_records** records);
/* Several texts of one field are a set. */
glb_status glb_records_text(glb_records* records, const char* field, const char* text);
/* NaN is absent. */
glb_status glb_records_number(glb_records* records, const char* field, double number);
/* In a categorical field, it keeps the digits that a double would lose. */
glb_status glb_records_integer(glb_records* records, const char* field, int64_t number);
glb_status glb_records_flag(glb_records* records, const char* field, int flag);
/* A vector, such as an embedding. In a categorical field they are a set. */
glb_status glb_records_numbers(glb_records* records, const char* field, const double* numbers, size_t count);
/* The fields between these two are those of a nested record. */
glb_status glb_records_open(glb_records* records, const char* field);
glb_status glb_records_close(glb_records* records);
/* Ends a record. One that gives a field two numbers is refused here, and dropped. */
glb_status glb_records_end(glb_records* records);

/* A field by pointers and lengths, with no zero at the end of a text. Its value is `text` if that is not
 * NULL, or else the vector `numbers` if that is not, or else `number`. `size` is that of the text or the
 * vector. */
typedef struct {
  const char* name;
  size_t name_size;
  const char* text;
  const double* numbers;
  size_t size;
  double number;
} glb_field;

/* Adds these fields and ends the record, which is dropped if any is refused. */
glb_status glb_records_add(glb_records* records, const glb_field* fields, size_t count);
/* As for a glb_catalogue. `action` holds one record. To append, go on building. */
glb_status glb_records_replace(glb_records* records, size_t row, const glb_records* action);
glb_status glb_records_remove(glb_records* records, size_t row);
glb_status glb_records_clear(glb_records* records);
/* Takes NULL too. */
void glb_records_free(glb_records* records);

/* All but `actions` may be NULL. The last three have an entry for each action. */
typedef struct {
  const glb_records* context; /* one record */
  const glb_records* actions;
  const uint8_t* mask;
  const double* values;
  const double* costs;
} glb_request;

/* As the calls of the same names above, on rows of the actions. */
glb_status glb_record_select(glb_bandit* bandit, const glb_request* request, size_t* row);
glb_status glb_record_sample(glb_bandit* bandit, const glb_request* request, size_t* row,
                             double* probability);
glb_status glb_record_sample_slate(glb_bandit* bandit, const glb_request* request, size_t k, size_t* rows,
                                   double* probabilities, size_t* count);
glb_status glb_record_probabilities(glb_bandit* bandit, const glb_request* request, double* probabilities);
glb_status glb_record_rank(glb_bandit* bandit, const glb_request* request, size_t k, size_t* rows,
                           size_t* count);
/* From here on, a request's mask, values and costs are not read. */
glb_status glb_record_scores(glb_bandit* bandit, const glb_request* request, double* scores);
glb_status glb_record_predict(glb_bandit* bandit, const glb_request* request, double* means);
glb_status glb_record_interval(glb_bandit* bandit, const glb_request* request, double* lows, double* highs);

/* `slot` is where a slate showed that row, and otherwise 0. What a later slot does to rewards is learned
 * apart, and left out of decisions. */
glb_status glb_record_update(glb_bandit* bandit, const glb_request* request, size_t row, double reward,
                             double weight, size_t slot);
/* A row of each list at a time. `contexts` and `slots` may be NULL. */
glb_status glb_record_update_many(glb_bandit* bandit, const glb_records* contexts, const glb_records* actions,
                                  const double* rewards, const double* weights, const size_t* slots);

/* Takes one pair of fields, with NULL for a side's constant. The names live until it returns. */
typedef void (*glb_share_visitor)(void* state, const char* context_field, const char* action_field,
                                  double share);

/* What each pair adds to the logit of this row's predicted mean, and how much each has mattered. The largest
 * come first. Both allocate. `state` is passed on, and may be NULL. */
glb_status glb_record_explain(const glb_bandit* bandit, const glb_request* request, size_t row,
                              glb_share_visitor visit, void* state);
glb_status glb_record_importance(const glb_bandit* bandit, glb_share_visitor visit, void* state);
/* The share of the room for weights that is in use. At 1, new weights push out the least informed. */
glb_status glb_record_table_load(const glb_bandit* bandit, double* load);

/* ---- Catalogues and offers ---------------------------------------------------------------------- */

/* Rows of features. One of the two pointers is NULL. */
typedef struct {
  const double* doubles;
  const float* floats;
  size_t rows;
} glb_features;

/* A copy of many arms, in their own precision and in bytes, of which a decision reads few. Threads and
 * bandits of one dim may share it. Give each handle room for its rows, by glb_reserve(). */
typedef struct glb_catalogue glb_catalogue;

glb_status glb_catalogue_create(const glb_bandit* bandit, glb_features arms, glb_catalogue** catalogue);
/* No call may use a catalogue while it is changed. Other rows keep their numbers, and new ones take the next.
 * A removed row is never chosen until it is replaced. Its score is -infinity, and its mean NaN. */
glb_status glb_catalogue_append(glb_catalogue* catalogue, glb_features arms);
glb_status glb_catalogue_replace(glb_catalogue* catalogue, size_t row, glb_features arm);
glb_status glb_catalogue_remove(glb_catalogue* catalogue, size_t row);
/* Takes NULL too. */
void glb_catalogue_free(glb_catalogue* catalogue);

/* Set one of the first three, and leave at zero what does not apply:
 *
 *   glb_offer offer = {.catalogue = items, .context = user, .rows = in_stock, .row_count = count};
 *   glb_offer_select(bandit, &offer, &arm);
 *   glb_offer_update(bandit, &offer, arm, reward, 1.0);
 */
typedef struct {
  glb_features features; /* the arms, or the one context of a contextual bandit */
  const glb_catalogue* catalogue;
  const glb_records* actions;

  const glb_records* record_context; /* with actions: one record */
  const double* context;             /* for a shared bandit: dim numbers that multiply every arm */

  /* Distinct candidates. No other row is read, and a chosen arm is still a row of all the arms. Scores, means
   * and probabilities are written for the candidates, in their order. NULL means every row, so test for an
   * empty list of candidates yourself. */
  const size_t* rows;
  size_t row_count;

  /* An entry for each of all the arms */
  const uint8_t* mask;
  const double* values;
  const double* costs;
} glb_offer;

/* As the calls of the same names above, on the same kinds of bandit, and on record bandits. */
glb_status glb_offer_select(glb_bandit* bandit, const glb_offer* offer, size_t* arm);
glb_status glb_offer_sample(glb_bandit* bandit, const glb_offer* offer, size_t* arm, double* probability);
glb_status glb_offer_sample_slate(glb_bandit* bandit, const glb_offer* offer, size_t k, size_t* arms,
                                  double* probabilities, size_t* count);
glb_status glb_offer_probabilities(glb_bandit* bandit, const glb_offer* offer, double* probabilities);
glb_status glb_offer_rank(glb_bandit* bandit, const glb_offer* offer, size_t k, size_t* arms, size_t* count);

/* The same results as a loop over `count` offers, on any number of threads from 1. Thompson sampling uses
 * one. More than one allocates. */
glb_status glb_offer_select_many(glb_bandit* bandit, const glb_offer* offers, size_t count, size_t threads,
                                 size_t* arms);
glb_status glb_offer_sample_many(glb_bandit* bandit, const glb_offer* offers, size_t count, size_t threads,
                                 size_t* arms, double* probabilities);

/* From here on, an offer's mask, values and costs are not read. */
glb_status glb_offer_scores(glb_bandit* bandit, const glb_offer* offer, double* scores);
glb_status glb_offer_predict(glb_bandit* bandit, const glb_offer* offer, double* means);
glb_status glb_offer_interval(glb_bandit* bandit, const glb_offer* offer, double* lows, double* highs);
/* For a shared, contextual or record bandit. */
glb_status glb_offer_update(glb_bandit* bandit, const glb_offer* offer, size_t arm, double reward,
                            double weight);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
