// The C API's calls on records. glb_fast.cpp alone includes this.
#pragma once

#include "offers.hpp"

namespace glb_fast::c {
namespace {

// Runs work(core, the request) under the lock.
template <Access kAccess, class Work>
glb_status with_request(const glb_bandit* bandit, const glb_request* request, Required required,
                        Work&& work) noexcept {
  return with<kAccess, RecordBandit>(bandit, required, [&](auto& core) {
    GLB_FAST_TRY(check(request && request->actions, "request, and its actions,", "not be NULL"));
    return work(core, Request{context_of(bandit, request->context), records_of(request->actions)});
  });
}

// Makes a call of offers.hpp.
template <class Call, class... Others>
glb_status ask_request(Call call, glb_bandit* bandit, const glb_request* request, Others... others) noexcept {
  if (!request || !request->actions)
    return fail(GLB_INVALID_ARGUMENT, "request, and its actions, must not be NULL");
  glb_offer offer{};
  offer.actions = request->actions;
  offer.record_context = request->context;
  offer.mask = request->mask;
  offer.values = request->values;
  offer.costs = request->costs;
  return call(bandit, &offer, others...);
}

void add_field(Records& records, const glb_field& field) {
  require(check(field.name, "a field's name", "not be NULL"));
  const std::string_view name(field.name, field.name_size);
  if (field.text) {
    records.text(name, {field.text, field.size});
  } else if (field.numbers) {
    records.numbers(name, field.numbers, Index(field.size));
  } else {
    records.number(name, field.number);
  }
}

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

glb_status glb_records_add(glb_records* records, const glb_field* fields, size_t count) {
  const glb_status status = guarded(REQUIRED(records, fields), [&] {
    for (size_t n = 0; n < count; ++n) add_field(records_of(records), fields[n]);
    records_of(records).end();
  });
  if (status != GLB_OK && records) records_of(records).drop_unended();
  return status;
}

glb_status glb_records_replace(glb_records* records, size_t row, const glb_records* action) {
  return guarded(REQUIRED(records, action),
                 [&] { records_of(records).replace(Index(row), records_of(action)); });
}

glb_status glb_records_remove(glb_records* records, size_t row) {
  return guarded(REQUIRED(records), [&] { records_of(records).remove(Index(row)); });
}

glb_status glb_records_clear(glb_records* records) {
  return guarded(REQUIRED(records), [&] { records_of(records).clear(); });
}

void glb_records_free(glb_records* records) { delete reinterpret_cast<Records*>(records); }

glb_status glb_record_select(glb_bandit* bandit, const glb_request* request, size_t* row) {
  return ask_request(glb_offer_select, bandit, request, row);
}

glb_status glb_record_sample(glb_bandit* bandit, const glb_request* request, size_t* row,
                             double* probability) {
  return ask_request(glb_offer_sample, bandit, request, row, probability);
}

glb_status glb_record_sample_slate(glb_bandit* bandit, const glb_request* request, size_t k, size_t* rows,
                                   double* probabilities, size_t* count) {
  return ask_request(glb_offer_sample_slate, bandit, request, k, rows, probabilities, count);
}

glb_status glb_record_probabilities(glb_bandit* bandit, const glb_request* request, double* probabilities) {
  return ask_request(glb_offer_probabilities, bandit, request, probabilities);
}

glb_status glb_record_rank(glb_bandit* bandit, const glb_request* request, size_t k, size_t* rows,
                           size_t* count) {
  return ask_request(glb_offer_rank, bandit, request, k, rows, count);
}

glb_status glb_record_scores(glb_bandit* bandit, const glb_request* request, double* scores) {
  return ask_request(glb_offer_scores, bandit, request, scores);
}

glb_status glb_record_predict(glb_bandit* bandit, const glb_request* request, double* means) {
  return ask_request(glb_offer_predict, bandit, request, means);
}

glb_status glb_record_interval(glb_bandit* bandit, const glb_request* request, double* lows, double* highs) {
  return ask_request(glb_offer_interval, bandit, request, lows, highs);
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
                            positions(slots));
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
