// The C API's calls on records. glb_fast.cpp alone includes this.
#pragma once

#include "boundary.hpp"

namespace glb_fast::c {
namespace {

Records& records_of(const glb_records* records) noexcept {
  return *reinterpret_cast<Records*>(const_cast<glb_records*>(records));
}

const Records& context_of(const glb_bandit* bandit, const glb_records* context) noexcept {
  return context ? records_of(context) : *handle_of(bandit).no_context;
}

// Runs work(core, the request) under the lock.
template <Access kAccess, class Work>
glb_status with_request(const glb_bandit* bandit, const glb_request* request, Required required,
                        Work&& work) noexcept {
  return with<kAccess, RecordBandit>(bandit, required, [&](auto& core) {
    GLB_FAST_TRY(check(request && request->actions, "request, and its actions,", "not be NULL"));
    return work(core, Request{context_of(bandit, request->context), records_of(request->actions)});
  });
}

// Runs work(core, the handle's scratch, the request).
template <class Work>
glb_status decide_on(glb_bandit* bandit, const glb_request* request, Required required,
                     Work&& work) noexcept {
  return with_request<Access::read>(bandit, request, required, [&](const RecordBandit& core, Request asked) {
    return work(core, *handle_of(bandit).scratch, asked);
  });
}

Stakes stakes_of(const glb_request* request) noexcept { return {request->values, request->costs}; }

// After the lock is let go of, so that the visitor may call the bandit.
void visit_all(const std::vector<Share>& shares, glb_share_visitor visit, void* state) {
  const auto text = [](const std::optional<std::string>& name) { return name ? name->c_str() : nullptr; };
  for (const Share& share : shares)
    visit(state, text(share.context_field), text(share.action_field), share.value);
}

}  // namespace
}  // namespace glb_fast::c

using namespace glb_fast;
using namespace glb_fast::c;

extern "C" {

glb_status glb_records_create(const glb_bandit* bandit, glb_records** records) {
  if (records) *records = nullptr;
  return with<Access::read, RecordBandit>(bandit, REQUIRED(records), [&](const RecordBandit& core) {
    *records = reinterpret_cast<glb_records*>(new Records(core.new_records()));
  });
}

glb_status glb_records_text(glb_records* records, const char* field, const char* text) {
  return guarded(REQUIRED(records, field, text), [&] { records_of(records).text(field, text); });
}

glb_status glb_records_number(glb_records* records, const char* field, double number) {
  return guarded(REQUIRED(records, field), [&] { records_of(records).number(field, number); });
}

glb_status glb_records_integer(glb_records* records, const char* field, int64_t number) {
  return guarded(REQUIRED(records, field), [&] { records_of(records).integer(field, number); });
}

glb_status glb_records_flag(glb_records* records, const char* field, int flag) {
  return guarded(REQUIRED(records, field), [&] { records_of(records).flag(field, flag != 0); });
}

glb_status glb_records_numbers(glb_records* records, const char* field, const double* numbers, size_t count) {
  return guarded(REQUIRED(records, field, numbers),
                 [&] { records_of(records).numbers(field, numbers, Index(count)); });
}

glb_status glb_records_open(glb_records* records, const char* field) {
  return guarded(REQUIRED(records, field), [&] { records_of(records).open(field); });
}

glb_status glb_records_close(glb_records* records) {
  return guarded(REQUIRED(records), [&] { records_of(records).close(); });
}

glb_status glb_records_end(glb_records* records) {
  return guarded(REQUIRED(records), [&] { records_of(records).end(); });
}

glb_status glb_records_clear(glb_records* records) {
  return guarded(REQUIRED(records), [&] { records_of(records).clear(); });
}

void glb_records_free(glb_records* records) { delete reinterpret_cast<Records*>(records); }

glb_status glb_record_select(glb_bandit* bandit, const glb_request* request, size_t* row) {
  return decide_on(bandit, request, REQUIRED(row),
                   [&](const RecordBandit& core, Scratch& scratch, Request asked) {
                     return core.select(scratch, asked, *positions(row), request->mask, stakes_of(request));
                   });
}

glb_status glb_record_sample(glb_bandit* bandit, const glb_request* request, size_t* row,
                             double* probability) {
  return decide_on(bandit, request, REQUIRED(row, probability),
                   [&](const RecordBandit& core, Scratch& scratch, Request asked) {
                     return core.sample(scratch, asked, *positions(row), *probability, request->mask,
                                        stakes_of(request));
                   });
}

glb_status glb_record_sample_slate(glb_bandit* bandit, const glb_request* request, size_t k, size_t* rows,
                                   double* probabilities, size_t* count) {
  return decide_on(bandit, request, REQUIRED(rows, probabilities, count),
                   [&](const RecordBandit& core, Scratch& scratch, Request asked) {
                     *count = std::min<size_t>(k, limits::kArmsPerCall);
                     return core.sample_slate(scratch, asked, *positions(count), positions(rows),
                                              probabilities, request->mask, stakes_of(request));
                   });
}

glb_status glb_record_probabilities(glb_bandit* bandit, const glb_request* request, double* probabilities) {
  return decide_on(bandit, request, REQUIRED(probabilities),
                   [&](const RecordBandit& core, Scratch& scratch, Request asked) {
                     return core.probabilities(scratch, asked, probabilities, request->mask,
                                               stakes_of(request));
                   });
}

glb_status glb_record_rank(glb_bandit* bandit, const glb_request* request, size_t k, size_t* rows,
                           size_t* count) {
  return decide_on(bandit, request, REQUIRED(rows, count),
                   [&](const RecordBandit& core, Scratch& scratch, Request asked) {
                     *count = std::min<size_t>(k, limits::kArmsPerCall);
                     return core.rank(scratch, asked, *positions(count), positions(rows), request->mask,
                                      stakes_of(request));
                   });
}

glb_status glb_record_scores(glb_bandit* bandit, const glb_request* request, double* scores) {
  return decide_on(bandit, request, REQUIRED(scores),
                   [&](const RecordBandit& core, Scratch& scratch, Request asked) {
                     return core.scores(scratch, asked, scores);
                   });
}

glb_status glb_record_predict(glb_bandit* bandit, const glb_request* request, double* means) {
  return decide_on(bandit, request, REQUIRED(means),
                   [&](const RecordBandit& core, Scratch& scratch, Request asked) {
                     return core.predict(scratch, asked, means);
                   });
}

glb_status glb_record_interval(glb_bandit* bandit, const glb_request* request, double* lows, double* highs) {
  return decide_on(bandit, request, REQUIRED(lows, highs),
                   [&](const RecordBandit& core, Scratch& scratch, Request asked) {
                     return core.interval(scratch, asked, lows, highs);
                   });
}

glb_status glb_record_update(glb_bandit* bandit, const glb_request* request, size_t row, double reward,
                             double weight, size_t slot) {
  return with_request<Access::write>(bandit, request, REQUIRED(bandit),
                                     [&](RecordBandit& core, Request asked) {
                                       return core.update(asked, Index(row), reward, weight, Index(slot));
                                     });
}

glb_status glb_record_update_many(glb_bandit* bandit, const glb_records* contexts, const glb_records* actions,
                                  const double* rewards, const double* weights, const size_t* slots) {
  return with<Access::write, RecordBandit>(bandit, REQUIRED(actions, rewards), [&](RecordBandit& core) {
    return core.update_many(context_of(bandit, contexts), records_of(actions), rewards, weights,
                            positions(const_cast<size_t*>(slots)));
  });
}

glb_status glb_record_explain(const glb_bandit* bandit, const glb_request* request, size_t row,
                              glb_share_visitor visit, void* state) {
  std::vector<Share> shares;
  const glb_status status = with_request<Access::read>(bandit, request, REQUIRED(visit),
                                                       [&](const RecordBandit& core, Request asked) {
                                                         shares = core.explain(asked, Index(row));
                                                         return Status{};
                                                       });
  visit_all(shares, visit, state);
  return status;
}

glb_status glb_record_importance(const glb_bandit* bandit, glb_share_visitor visit, void* state) {
  std::vector<Share> shares;
  const glb_status status = with<Access::hold, RecordBandit>(
      bandit, REQUIRED(visit), [&](const RecordBandit& core) { shares = core.importance(); });
  visit_all(shares, visit, state);
  return status;
}

glb_status glb_record_table_load(const glb_bandit* bandit, double* load) {
  return with<Access::read, RecordBandit>(bandit, REQUIRED(load),
                                          [&](const RecordBandit& core) { *load = core.table_load(); });
}

}  // extern "C"
