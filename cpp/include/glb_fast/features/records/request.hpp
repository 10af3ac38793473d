// What a decision on records is about.
#pragma once

#include "glb_fast/features/records/editing.hpp"

namespace glb_fast {

struct Request {
  // The context is one record, or none.
  Request(const Records& context, const Records& actions) noexcept
      : context(context), actions(actions), present(actions.present()) {}

  // As Offer::among.
  Request among(const Index* rows, Index count) const noexcept {
    Request request = *this;
    request.candidates = Candidates::listed(rows, count);
    return request;
  }

  // For a batch: the context is this row of a list of many.
  Request for_context(Index row) const noexcept {
    Request request = *this;
    request.context_row = row;
    request.has_many_contexts = true;
    return request;
  }

  // The rest is for the library's own use.

  Status check_for(const Categorical& categorical) const noexcept {
    GLB_FAST_TRY(context.check_for(categorical, "context"));
    GLB_FAST_TRY(has_many_contexts ? check_position("the context's row", context_row, context.count())
                                   : check_count("the number of records in context", context.count(), 0, 1));
    return actions.check_for(categorical, "actions");
  }

  Index context_terms() const noexcept { return context.terms(context_row); }

  const Records& context;
  const Records& actions;
  Mask present;
  Candidates candidates;
  Index context_row = 0;
  bool has_many_contexts = false;
};

}  // namespace glb_fast
