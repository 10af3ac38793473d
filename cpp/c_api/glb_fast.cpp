// The C API, in the order of its header, which documents it. records.hpp and offers.hpp have the last parts.
#include "boundary.hpp"
#include "build.hpp"
#include "options.hpp"
#include "records.hpp"

namespace glb_fast::c {
namespace {

Blueprint& blueprint_of(const glb_config* config) noexcept {
  return *reinterpret_cast<Blueprint*>(const_cast<glb_config*>(config));
}

std::vector<const Concurrent<>*> guards_of(const glb_bandit* const* bandits, size_t count) {
  std::vector<const Concurrent<>*> guards;
  for (size_t k = 0; k < count; ++k) {
    require(check(bandits[k], "bandits", "not hold NULL"));
    guards.push_back(handle_of(bandits[k]).guard.get());
  }
  return guards;
}

Status find(const ContextualBandit& core, glb_label label, Index& arm) noexcept {
  const Index found = core.labels().find(label.text ? LabelView(label.text) : LabelView(label.number));
  if (found < 0) return {Code::unknown_arm, "label", "name an arm of this bandit"};
  arm = found;
  return {};
}

glb_offer offer_of(const double* input, size_t rows, const uint8_t* mask = nullptr,
                   const double* values = nullptr, const double* costs = nullptr) noexcept {
  glb_offer offer{};
  offer.features = {input, nullptr, rows};
  offer.mask = mask;
  offer.values = values;
  offer.costs = costs;
  return offer;
}

}  // namespace
}  // namespace glb_fast::c

using namespace glb_fast;
using namespace glb_fast::c;

// At global scope, where they take their visibility from the header.
extern "C" {

const char* glb_last_error(void) { return last_error; }

const char* glb_instruction_set(void) { return chosen_build().instruction_set; }

glb_options glb_default_options(void) {
  const Options defaults;
  glb_options options{};
  options.norm_bound = options.regularization = options.step_size = GLB_AUTO;
  options.radius = options.dispersion = options.half_life = GLB_AUTO;
  options.confidence_scale = defaults.confidence_scale;
  options.delta = defaults.delta;
  return options;
}

glb_status glb_create(size_t dim, const glb_options* options, glb_bandit** bandit) {
  return create(bandit, REQUIRED(bandit), [&] { return std::make_unique<GLBOMD>(dim, to_options(options)); });
}

glb_status glb_contextual_create(size_t dim, const glb_label* labels, size_t arms, int intercept,
                                 const glb_options* options, glb_bandit** bandit) {
  return create(bandit, REQUIRED(bandit), [&] {
    return std::make_unique<ContextualBandit>(dim, to_labels(labels, arms), to_options(options),
                                              intercept != 0);
  });
}

glb_status glb_dueling_create(size_t dim, const glb_options* options, glb_bandit** bandit) {
  return create(bandit, REQUIRED(bandit),
                [&] { return std::make_unique<DuelingBandit>(dim, to_options(options)); });
}

glb_status glb_multinomial_create(size_t dim, const double* payoffs, size_t outcomes,
                                  const glb_options* options, glb_bandit** bandit) {
  return create(bandit, REQUIRED(payoffs, bandit), [&] {
    return std::make_unique<MultinomialBandit>(dim, to_payoffs(payoffs, outcomes), to_options(options));
  });
}

glb_status glb_assortment_create(size_t dim, size_t size, const glb_options* options, glb_bandit** bandit) {
  return create(bandit, REQUIRED(bandit),
                [&] { return std::make_unique<AssortmentBandit>(dim, size, to_options(options)); });
}

glb_status glb_record_create(const glb_options* options, glb_bandit** bandit) {
  return create(bandit, REQUIRED(bandit),
                [&] { return std::make_unique<RecordBandit>(to_options(options)); });
}

glb_status glb_config_create(int kind, size_t dim, glb_config** config) {
  if (config) *config = nullptr;
  return guarded(REQUIRED(config), [&] {
    Blueprint blueprint;
    blueprint.layout = {Kind(to_whole("kind", kind, GLB_RECORD)), Index(dim), 1, 0, kind == GLB_CONTEXTUAL};
    *config = reinterpret_cast<glb_config*>(new Blueprint(blueprint));
  });
}

glb_status glb_config_set(glb_config* config, const char* name, double value) {
  return guarded(REQUIRED(config, name), [&] { set_option(blueprint_of(config), name, value); });
}

glb_status glb_config_set_labels(glb_config* config, const glb_label* labels, size_t arms) {
  return guarded(REQUIRED(config, labels), [&] {
    require(check(blueprint_of(config).layout.kind == Kind::contextual, "config",
                  "be contextual to have labels"));
    blueprint_of(config).labels = to_labels(labels, arms);
  });
}

glb_status glb_config_set_payoffs(glb_config* config, const double* payoffs, size_t outcomes) {
  return guarded(REQUIRED(config, payoffs), [&] {
    require(check(blueprint_of(config).layout.kind == Kind::multinomial, "config",
                  "be multinomial to have payoffs"));
    blueprint_of(config).payoffs = to_payoffs(payoffs, outcomes);
  });
}

glb_status glb_config_add_categorical(glb_config* config, const char* field) {
  return guarded(REQUIRED(config, field), [&] {
    require(check(blueprint_of(config).layout.kind == Kind::records, "config",
                  "be for records to have categorical fields"));
    blueprint_of(config).record_options.categorical.emplace(field);
  });
}

glb_status glb_config_build(const glb_config* config, glb_bandit** bandit) {
  return create(bandit, REQUIRED(config, bandit), [&] { return blueprint_of(config).build(); });
}

void glb_config_free(glb_config* config) { delete reinterpret_cast<Blueprint*>(config); }

glb_status glb_attach(const glb_bandit* original, uint64_t seed, glb_bandit** bandit) {
  return create(bandit, REQUIRED(original, bandit), [&] { return Handle(handle_of(original), seed); });
}

glb_status glb_clone(const glb_bandit* original, glb_bandit** bandit) {
  return create(bandit, REQUIRED(original, bandit),
                [&] { return handle_of(original).guard->hold()->copy(); });
}

glb_status glb_merge(const glb_bandit* const* bandits, size_t count, const glb_bandit* base,
                     glb_bandit** bandit) {
  return create(bandit, REQUIRED(bandits, bandit), [&] {
    return hold_all<Ranker>(guards_of(bandits, count), base ? handle_of(base).guard.get() : nullptr, merge);
  });
}

glb_status glb_share_history(const glb_bandit* const* bandits, size_t count, int* shared) {
  return guarded(REQUIRED(bandits, shared),
                 [&] { *shared = hold_all<Ranker>(guards_of(bandits, count), nullptr, share_history); });
}

glb_status glb_load(const char* path, glb_bandit** bandit) {
  return create(bandit, REQUIRED(path, bandit), [&] { return load(path); });
}

glb_status glb_from_bytes(const void* bytes, size_t size, glb_bandit** bandit) {
  return create(bandit, REQUIRED(bytes, bandit),
                [&] { return from_bytes({static_cast<const char*>(bytes), size}); });
}

void glb_free(glb_bandit* bandit) { delete reinterpret_cast<Handle*>(bandit); }

glb_status glb_describe(const glb_bandit* bandit, glb_info* info) {
  return with<Access::read, Ranker>(bandit, REQUIRED(info), [&](const Ranker& core) {
    const auto* dense = dynamic_cast<const DenseRanker*>(&core);
    const Layout layout = dense ? dense->layout() : Layout{};
    info->kind = int(core.kind());
    info->family = int(core.options().family);
    info->guaranteed = core.guaranteed();
    info->dim = layout.dim;
    info->models = layout.models;
    info->coefficients = layout.coefficients();
    info->outcomes = layout.outcomes ? layout.outcomes + 1 : 0;
    info->rounds = core.rounds();
    info->alarms = core.alarms();
  });
}

glb_status glb_changes(const glb_bandit* bandit, int64_t* changes) {
  return with<Access::read, Ranker>(bandit, REQUIRED(changes),
                                    [&](const Ranker& core) { *changes = core.changes(); });
}

glb_status glb_state(const glb_bandit* bandit, size_t model, double* theta, double* precision,
                     double* radius) {
  return with<Access::hold, DenseRanker>(bandit, REQUIRED(bandit), [&](const DenseRanker& core) {
    require(check_position("model", Index(model), core.models(), Code::unknown_arm));
    const Index size = core.layout().coefficients();
    if (theta) Vector::Map(theta, size) = core.theta(model);
    if (precision) Matrix::Map(precision, size, size) = core.precision(model);
    if (radius) *radius = core.radius(model);
  });
}

glb_status glb_get_option(const glb_bandit* bandit, const char* name, double* value) {
  return with<Access::read, Ranker>(bandit, REQUIRED(name, value), [&](const Ranker& core) {
    const auto* dense = dynamic_cast<const DenseRanker*>(&core);
    const auto* records = dynamic_cast<const RecordBandit*>(&core);
    if (name == std::string_view("landmarks")) {
      *value = dense ? double(dense->layout().landmarks) : 0;
    } else if (records && name == std::string_view("max_memory")) {
      *value = double(records->summary().max_memory);
    } else {
      with_option(core.options(), name, [&](const auto& field) { *value = from_field(field); });
    }
  });
}

glb_status glb_set_option(glb_bandit* bandit, const char* name, double value) {
  return with<Access::write, Ranker>(bandit, REQUIRED(name), [&](Ranker& core) {
    const std::string_view option = name;
    if (option == "epsilon") return core.set_epsilon(value);
    if (option == "confidence_scale") return core.set_confidence_scale(value);
    require(
        check(option == "half_life", "name", "be epsilon, confidence_scale or half_life, which can change"));
    core.set_half_life(to_field<std::optional<double>>(name, value));
  });
}

glb_status glb_reserve(glb_bandit* bandit, size_t arms) {
  return with<Access::read, Ranker>(bandit, REQUIRED(bandit),
                                    [&](const Ranker&) { handle_of(bandit).scratch->reserve(Index(arms)); });
}

glb_status glb_reseed(glb_bandit* bandit, uint64_t seed) {
  return with<Access::write, Ranker>(bandit, REQUIRED(bandit), [&](Ranker& core) {
    std::optional<Scratch>& attached = handle_of(bandit).attached;
    if (attached) {
      attached->reseed(seed);
    } else {
      core.reseed(seed);
    }
  });
}

glb_status glb_metadata(const glb_bandit* bandit, const char** text) {
  return with<Access::read, Ranker>(bandit, REQUIRED(text),
                                    [&](const Ranker& core) { *text = core.metadata().c_str(); });
}

glb_status glb_save(const glb_bandit* bandit, const char* path) {
  return guarded(REQUIRED(bandit, path), [&] { handle_of(bandit).guard->save(path); });
}

glb_status glb_to_bytes(const glb_bandit* bandit, void* bytes, size_t capacity, size_t* size) {
  return with<Access::hold, Ranker>(bandit, REQUIRED(size), [&](const Ranker& core) {
    write_stream(core, [&](std::uint64_t needed) -> Sink {
      *size = needed;
      if (!bytes) return {};
      if (capacity < needed)
        throw Refusal({Code::over_limit, "capacity", "be at least", double(capacity), double(needed)});
      return [out = static_cast<char*>(bytes)](std::string_view piece) mutable {
        out += piece.copy(out, piece.size());
      };
    });
  });
}

glb_status glb_scores(glb_bandit* bandit, const double* input, size_t rows, double* scores) {
  const glb_offer offer = offer_of(input, rows);
  return glb_offer_scores(bandit, &offer, scores);
}

glb_status glb_rank(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask, size_t k,
                    size_t* arms, size_t* count) {
  const glb_offer offer = offer_of(input, rows, mask);
  return glb_offer_rank(bandit, &offer, k, arms, count);
}

glb_status glb_select_valued(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                             const double* values, const double* costs, size_t* arm) {
  const glb_offer offer = offer_of(input, rows, mask, values, costs);
  return glb_offer_select(bandit, &offer, arm);
}

glb_status glb_sample_valued(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                             const double* values, const double* costs, size_t* arm, double* probability) {
  const glb_offer offer = offer_of(input, rows, mask, values, costs);
  return glb_offer_sample(bandit, &offer, arm, probability);
}

glb_status glb_probabilities_valued(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                                    const double* values, const double* costs, double* probabilities) {
  const glb_offer offer = offer_of(input, rows, mask, values, costs);
  return glb_offer_probabilities(bandit, &offer, probabilities);
}

glb_status glb_rank_valued(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                           const double* values, const double* costs, size_t k, size_t* arms, size_t* count) {
  const glb_offer offer = offer_of(input, rows, mask, values, costs);
  return glb_offer_rank(bandit, &offer, k, arms, count);
}

glb_status glb_sample_slate(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                            const double* values, const double* costs, size_t k, size_t* arms,
                            double* probabilities, size_t* count) {
  const glb_offer offer = offer_of(input, rows, mask, values, costs);
  return glb_offer_sample_slate(bandit, &offer, k, arms, probabilities, count);
}

glb_status glb_select(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                      size_t* arm) {
  return glb_select_valued(bandit, input, rows, mask, nullptr, nullptr, arm);
}

glb_status glb_sample(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask, size_t* arm,
                      double* probability) {
  return glb_sample_valued(bandit, input, rows, mask, nullptr, nullptr, arm, probability);
}

glb_status glb_probabilities(glb_bandit* bandit, const double* input, size_t rows, const uint8_t* mask,
                             double* probabilities) {
  return glb_probabilities_valued(bandit, input, rows, mask, nullptr, nullptr, probabilities);
}

glb_status glb_predict(glb_bandit* bandit, const double* input, size_t rows, double* means) {
  const glb_offer offer = offer_of(input, rows);
  return glb_offer_predict(bandit, &offer, means);
}

glb_status glb_interval(glb_bandit* bandit, const double* input, size_t rows, double* lows, double* highs) {
  const glb_offer offer = offer_of(input, rows);
  return glb_offer_interval(bandit, &offer, lows, highs);
}

glb_status glb_update(glb_bandit* bandit, const double* x, double reward, double weight) {
  return learn<GLBOMD>(bandit, x, 1, REQUIRED(x),
                       [&](GLBOMD& core, Rows row) { return core.update(row, reward, weight); });
}

glb_status glb_update_many(glb_bandit* bandit, const double* xs, size_t rows, const double* rewards,
                           const double* weights) {
  return learn<GLBOMD>(bandit, xs, rows, REQUIRED(xs, rewards),
                       [&](GLBOMD& core, Rows batch) { return core.update_many(batch, rewards, weights); });
}

glb_status glb_contextual_update(glb_bandit* bandit, const double* context, size_t arm, double reward,
                                 double weight) {
  return learn<ContextualBandit>(bandit, context, 1, REQUIRED(bandit), [&](ContextualBandit& core, Rows row) {
    return core.update(row, Index(arm), reward, weight);
  });
}

glb_status glb_contextual_count(const glb_bandit* bandit, size_t arm, int64_t* updates) {
  return with<Access::read, ContextualBandit>(bandit, REQUIRED(updates), [&](const ContextualBandit& core) {
    GLB_FAST_TRY(check_position("arm", Index(arm), core.models(), Code::unknown_arm));
    *updates = core.count(Index(arm));
    return Status{};
  });
}

glb_status glb_contextual_label(const glb_bandit* bandit, size_t arm, glb_label* label) {
  return with<Access::read, ContextualBandit>(bandit, REQUIRED(label), [&](const ContextualBandit& core) {
    GLB_FAST_TRY(check_position("arm", Index(arm), core.models(), Code::unknown_arm));
    const Label& name = core.labels().all()[arm];
    const auto* text = std::get_if<std::string>(&name);
    *label = text ? glb_label{text->c_str(), 0} : glb_label{nullptr, std::get<std::int64_t>(name)};
    return Status{};
  });
}

glb_status glb_contextual_find(const glb_bandit* bandit, glb_label label, size_t* arm) {
  return with<Access::read, ContextualBandit>(bandit, REQUIRED(arm), [&](const ContextualBandit& core) {
    return find(core, label, *positions(arm));
  });
}

glb_status glb_contextual_add_arm(glb_bandit* bandit, glb_label label) {
  return with<Access::write, ContextualBandit>(
      bandit, REQUIRED(bandit), [&](ContextualBandit& core) { core.add_arm(to_label(label)); });
}

glb_status glb_contextual_remove_arm(glb_bandit* bandit, glb_label label) {
  return with<Access::write, ContextualBandit>(bandit, REQUIRED(bandit), [&](ContextualBandit& core) {
    Index arm = 0;
    require(find(core, label, arm));
    core.remove_arm(arm);
  });
}

glb_status glb_dueling_select(glb_bandit* bandit, const double* arms, size_t rows, const uint8_t* mask,
                              size_t* leader, size_t* challenger) {
  return decide<DuelingBandit>(bandit, arms, rows, REQUIRED(arms, leader, challenger),
                               [&](const DuelingBandit& core, Scratch& scratch, Rows features) {
                                 return core.select(scratch, features, *positions(leader),
                                                    *positions(challenger), mask);
                               });
}

glb_status glb_dueling_query(glb_bandit* bandit, const double* arms, size_t rows, const uint8_t* mask,
                             size_t* first, size_t* second) {
  return decide<DuelingBandit>(bandit, arms, rows, REQUIRED(arms, first, second),
                               [&](const DuelingBandit& core, Scratch& scratch, Rows features) {
                                 return core.query(scratch, features, *positions(first), *positions(second),
                                                   mask);
                               });
}

glb_status glb_dueling_best(glb_bandit* bandit, const double* arms, size_t rows, const uint8_t* mask,
                            size_t* arm) {
  return decide<DuelingBandit>(bandit, arms, rows, REQUIRED(arms, arm),
                               [&](const DuelingBandit& core, Scratch& scratch, Rows features) {
                                 return core.best(scratch, features, *positions(arm), mask);
                               });
}

glb_status glb_dueling_predict(glb_bandit* bandit, const double* a, const double* b, double* probability) {
  return decide<DuelingBandit>(bandit, a, 1, REQUIRED(a, b, probability),
                               [&](const DuelingBandit& core, Scratch& scratch, Rows row) {
                                 return core.predict(scratch, row, Rows(b, 1, core.dim()), probability);
                               });
}

glb_status glb_dueling_update(glb_bandit* bandit, const double* a, const double* b, double outcome,
                              double weight) {
  return learn<DuelingBandit>(bandit, a, 1, REQUIRED(a, b), [&](DuelingBandit& core, Rows row) {
    return core.update(row, Rows(b, 1, core.dim()), outcome, weight);
  });
}

glb_status glb_multinomial_predict(glb_bandit* bandit, const double* arms, size_t rows,
                                   double* probabilities) {
  return decide<MultinomialBandit>(bandit, arms, rows, REQUIRED(arms, probabilities),
                                   [&](const MultinomialBandit& core, Scratch& scratch, Rows features) {
                                     return core.predict(scratch, features, probabilities);
                                   });
}

glb_status glb_multinomial_update(glb_bandit* bandit, const double* x, size_t outcome, double weight) {
  return learn<MultinomialBandit>(bandit, x, 1, REQUIRED(x), [&](MultinomialBandit& core, Rows row) {
    return core.update(row, Index(outcome), weight);
  });
}

glb_status glb_assortment_select(glb_bandit* bandit, const double* items, size_t rows, const double* revenues,
                                 const uint8_t* mask, size_t* offer, size_t* count) {
  return decide<AssortmentBandit>(bandit, items, rows, REQUIRED(items, offer, count),
                                  [&](const AssortmentBandit& core, Scratch& scratch, Rows features) {
                                    return core.select(scratch, features, revenues, positions(offer),
                                                       *positions(count), mask);
                                  });
}

glb_status glb_assortment_predict(glb_bandit* bandit, const double* offered, size_t rows,
                                  double* probabilities) {
  return decide<AssortmentBandit>(bandit, offered, rows, REQUIRED(offered, probabilities),
                                  [&](const AssortmentBandit& core, Scratch& scratch, Rows features) {
                                    return core.predict(scratch, features, probabilities);
                                  });
}

glb_status glb_assortment_update(glb_bandit* bandit, const double* offered, size_t rows, ptrdiff_t chosen,
                                 double weight) {
  return learn<AssortmentBandit>(
      bandit, offered, rows, REQUIRED(offered),
      [&](AssortmentBandit& core, Rows features) { return core.update(features, chosen, weight); });
}

}  // extern "C"
