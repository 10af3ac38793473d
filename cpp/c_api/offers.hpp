// The C API's catalogues and offers. glb_fast.cpp alone includes this.
#pragma once

#include "boundary.hpp"

namespace glb_fast::c {
namespace {

ArmSet& arms_of(const glb_catalogue* catalogue) noexcept {
  return *reinterpret_cast<ArmSet*>(const_cast<glb_catalogue*>(catalogue));
}

Records& records_of(const glb_records* records) noexcept {
  return *reinterpret_cast<Records*>(const_cast<glb_records*>(records));
}

const Records& context_of(const glb_bandit* bandit, const glb_records* context) noexcept {
  return context ? records_of(context) : *handle_of(bandit).no_context;
}

Status check_features(const glb_features& features, Index dim) noexcept {
  GLB_FAST_TRY(
      check(!features.doubles || !features.floats, "the features", "be doubles or floats, not both"));
  GLB_FAST_TRY(check(features.doubles || features.floats || dim == 0, "the features", "not be NULL"));
  return check_count("the number of rows", Index(features.rows), 0, limits::kArmsPerCall);
}

Rows to_rows(const glb_features& features, Index dim) noexcept {
  const auto count = Index(features.rows);
  return features.floats ? Rows(features.floats, count, dim) : Rows(features.doubles, count, dim);
}

Rows checked_rows(const glb_features& features, Index dim) {
  require(check_features(features, dim));
  return to_rows(features, dim);
}

Status check_candidates(const glb_offer& offer) noexcept {
  return check(offer.rows || offer.row_count == 0, "rows", "not be NULL with a row_count");
}

Status check_offer(const DenseRanker& core, const glb_offer& offer) noexcept {
  GLB_FAST_TRY(check_candidates(offer));
  GLB_FAST_TRY(check(!offer.actions && !offer.record_context, "records", "be offered to a record bandit"));
  if (!offer.catalogue) return check_features(offer.features, core.dim());
  return check(!offer.features.doubles && !offer.features.floats, "an offer",
               "have features or a catalogue, not both");
}

Status check_offer(const RecordBandit&, const glb_offer& offer) noexcept {
  GLB_FAST_TRY(check_candidates(offer));
  const bool has_features =
      offer.features.doubles || offer.features.floats || offer.catalogue || offer.context;
  return check(offer.actions && !has_features, "an offer to a record bandit",
               "have actions, and no features");
}

Candidates candidates_of(const glb_offer& offer) noexcept {
  return {positions(offer.rows), Index(offer.row_count)};
}

// These two take an offer that is checked.
Question<Offer> to_question(const glb_bandit*, const DenseRanker& core, const glb_offer& offer) noexcept {
  Offer arms = offer.catalogue ? Rows(arms_of(offer.catalogue)) : to_rows(offer.features, core.dim());
  arms.candidates = candidates_of(offer);
  return {arms.in_context(offer.context), offer.mask, {offer.values, offer.costs}};
}

Question<Request> to_question(const glb_bandit* bandit, const RecordBandit&,
                              const glb_offer& offer) noexcept {
  Request request(context_of(bandit, offer.record_context), records_of(offer.actions));
  request.candidates = candidates_of(offer);
  return {request, offer.mask, {offer.values, offer.costs}};
}

// Runs work(core, the handle's scratch, the Question), for a record bandit or one of these.
template <Access kAccess, class... Bandits, class Work>
glb_status with_offer(const glb_bandit* bandit, const glb_offer* offer, Required required,
                      Work&& work) noexcept {
  if (!offer) return fail(GLB_INVALID_ARGUMENT, "offer must not be NULL");
  const auto ask = [&](auto& core) {
    GLB_FAST_TRY(check_offer(core, *offer));
    return work(core, *handle_of(bandit).scratch, to_question(bandit, core, *offer));
  };
  if (offer->actions) return with<kAccess, RecordBandit>(bandit, required, ask);
  return with<kAccess, Bandits...>(bandit, required, ask);
}

// Runs work(core, the handle's scratch, ask, helpers), as select_many() takes them.
template <class Work>
glb_status with_batch(glb_bandit* bandit, const glb_offer* offers, size_t count, size_t threads,
                      Required required, Work&& work) noexcept {
  return with<Access::read, Policy, RecordBandit>(bandit, required, [&](const auto& core) {
    GLB_FAST_TRY(check_count("the number of offers", Index(count), 0, limits::kArmsPerCall));
    GLB_FAST_TRY(check_count("threads", Index(threads), 1, limits::kThreads));
    for (size_t n = 0; n < count; ++n) GLB_FAST_TRY(check_offer(core, offers[n]).in_row(Index(n)));
    Handle& handle = handle_of(bandit);
    const auto ask = [&](Index n) { return to_question(bandit, core, offers[n]); };
    return work(core, *handle.scratch, ask, handle.helpers(core, Index(threads) - 1));
  });
}

Status learn_arm(GLBOMD& core, const Offer& arms, Index arm, double reward, double weight) noexcept {
  GLB_FAST_TRY(check_position("arm", arm, arms.count(), Code::unknown_arm));
  return core.update_in_context(arms[arm], arms.context, reward, weight);
}
Status learn_arm(ContextualBandit& core, const Offer& context, Index arm, double reward,
                 double weight) noexcept {
  GLB_FAST_TRY(check(!context.context, "a context that multiplies the arms", "be given to a shared bandit"));
  return core.update(context, arm, reward, weight);
}
Status learn_arm(RecordBandit& core, const Request& request, Index arm, double reward,
                 double weight) noexcept {
  return core.update(request, arm, reward, weight);
}

}  // namespace
}  // namespace glb_fast::c

using namespace glb_fast;
using namespace glb_fast::c;

extern "C" {

glb_status glb_catalogue_create(const glb_bandit* bandit, glb_features arms, glb_catalogue** catalogue) {
  if (catalogue) *catalogue = nullptr;
  Index dim = 0;
  const glb_status status = with<Access::read, DenseRanker>(
      bandit, REQUIRED(catalogue), [&](const DenseRanker& core) { dim = core.dim(); });
  if (status != GLB_OK) return status;
  // Without the lock, so that updates go on.
  return guarded(REQUIRED(catalogue),
                 [&] { *catalogue = reinterpret_cast<glb_catalogue*>(new ArmSet(checked_rows(arms, dim))); });
}

glb_status glb_catalogue_append(glb_catalogue* catalogue, glb_features arms) {
  return guarded(REQUIRED(catalogue),
                 [&] { arms_of(catalogue).append(checked_rows(arms, Rows(arms_of(catalogue)).dim())); });
}

glb_status glb_catalogue_replace(glb_catalogue* catalogue, size_t row, glb_features arm) {
  return guarded(REQUIRED(catalogue), [&] {
    arms_of(catalogue).replace(Index(row), checked_rows(arm, Rows(arms_of(catalogue)).dim()));
  });
}

glb_status glb_catalogue_remove(glb_catalogue* catalogue, size_t row) {
  return guarded(REQUIRED(catalogue), [&] { arms_of(catalogue).remove(Index(row)); });
}

void glb_catalogue_free(glb_catalogue* catalogue) { delete reinterpret_cast<ArmSet*>(catalogue); }

glb_status glb_offer_select(glb_bandit* bandit, const glb_offer* offer, size_t* arm) {
  return with_offer<Access::read, Policy>(
      bandit, offer, REQUIRED(arm), [&](auto& core, Scratch& scratch, const auto& asked) {
        return core.select(scratch, asked.input, *positions(arm), asked.mask, asked.stakes);
      });
}

glb_status glb_offer_sample(glb_bandit* bandit, const glb_offer* offer, size_t* arm, double* probability) {
  return with_offer<Access::read, Policy>(
      bandit, offer, REQUIRED(arm, probability), [&](auto& core, Scratch& scratch, const auto& asked) {
        return core.sample(scratch, asked.input, *positions(arm), *probability, asked.mask, asked.stakes);
      });
}

glb_status glb_offer_sample_slate(glb_bandit* bandit, const glb_offer* offer, size_t k, size_t* arms,
                                  double* probabilities, size_t* count) {
  return with_offer<Access::read, Policy>(bandit, offer, REQUIRED(arms, probabilities, count),
                                          [&](auto& core, Scratch& scratch, const auto& asked) {
                                            *count = std::min<size_t>(k, limits::kArmsPerCall);
                                            return core.sample_slate(scratch, asked.input, *positions(count),
                                                                     positions(arms), probabilities,
                                                                     asked.mask, asked.stakes);
                                          });
}

glb_status glb_offer_probabilities(glb_bandit* bandit, const glb_offer* offer, double* probabilities) {
  return with_offer<Access::read, Policy>(
      bandit, offer, REQUIRED(probabilities), [&](auto& core, Scratch& scratch, const auto& asked) {
        return core.probabilities(scratch, asked.input, probabilities, asked.mask, asked.stakes);
      });
}

glb_status glb_offer_rank(glb_bandit* bandit, const glb_offer* offer, size_t k, size_t* arms, size_t* count) {
  const auto rank = [&](auto& core, Scratch& scratch, const auto& asked, auto... stakes) {
    *count = std::min<size_t>(k, limits::kArmsPerCall);
    return core.rank(scratch, asked.input, *positions(count), positions(arms), asked.mask, stakes...);
  };
  // Every kind ranks by scores, but not by worth.
  if (offer && !offer->values && !offer->costs)
    return with_offer<Access::read, DenseRanker>(bandit, offer, REQUIRED(arms, count), rank);
  return with_offer<Access::read, Policy>(bandit, offer, REQUIRED(arms, count),
                                          [&](auto& core, Scratch& scratch, const auto& asked) {
                                            return rank(core, scratch, asked, asked.stakes);
                                          });
}

glb_status glb_offer_select_many(glb_bandit* bandit, const glb_offer* offers, size_t count, size_t threads,
                                 size_t* arms) {
  return with_batch(bandit, offers, count, threads, REQUIRED(offers, arms),
                    [&](auto& core, Scratch& scratch, auto& ask, const Helpers& helpers) {
                      return core.select_many(scratch, Index(count), ask, positions(arms), helpers);
                    });
}

glb_status glb_offer_sample_many(glb_bandit* bandit, const glb_offer* offers, size_t count, size_t threads,
                                 size_t* arms, double* probabilities) {
  return with_batch(bandit, offers, count, threads, REQUIRED(offers, arms, probabilities),
                    [&](auto& core, Scratch& scratch, auto& ask, const Helpers& helpers) {
                      return core.sample_many(scratch, Index(count), ask, positions(arms), probabilities,
                                              helpers);
                    });
}

glb_status glb_offer_scores(glb_bandit* bandit, const glb_offer* offer, double* scores) {
  return with_offer<Access::read, DenseRanker>(bandit, offer, REQUIRED(scores),
                                               [&](auto& core, Scratch& scratch, const auto& asked) {
                                                 return core.scores(scratch, asked.input, scores);
                                               });
}

glb_status glb_offer_predict(glb_bandit* bandit, const glb_offer* offer, double* means) {
  return with_offer<Access::read, GLBOMD, ContextualBandit>(
      bandit, offer, REQUIRED(means), [&](auto& core, Scratch& scratch, const auto& asked) {
        return core.predict(scratch, asked.input, means);
      });
}

glb_status glb_offer_interval(glb_bandit* bandit, const glb_offer* offer, double* lows, double* highs) {
  return with_offer<Access::read, GLBOMD, ContextualBandit>(
      bandit, offer, REQUIRED(lows, highs), [&](auto& core, Scratch& scratch, const auto& asked) {
        return core.interval(scratch, asked.input, lows, highs);
      });
}

glb_status glb_offer_update(glb_bandit* bandit, const glb_offer* offer, size_t arm, double reward,
                            double weight) {
  return with_offer<Access::write, GLBOMD, ContextualBandit>(
      bandit, offer, REQUIRED(bandit), [&](auto& core, Scratch&, const auto& asked) {
        return learn_arm(core, asked.input, Index(arm), reward, weight);
      });
}

}  // extern "C"
