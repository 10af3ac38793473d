// What the public classes know of a sparse model: a weight for each pair of terms that records have had.
#pragma once

#include "glb_fast/common/engine.hpp"
#include "glb_fast/features/records/request.hpp"
#include "glb_fast/sparse/options.hpp"

namespace glb_fast {

// A side's constant has no name.
struct Share {
  std::optional<std::string> context_field, action_field;
  double value;
};

namespace detail {

struct RecordObservation {
  const Records& contexts;
  Index context;
  const Records& actions;
  Index action;
  double reward;
  double weight;
  Index slot;
};

// All that a server says of a decision.
struct Answer {
  Index slots;  // wanted, and then filled
  Index* slate;
  double* chances;
  // For each action
  double* scores;
  double* probabilities;  // in the first slot
};

struct SparseSummary : Summary {
  SparseSummary(const Options& options, const RecordOptions& record_options)
      : Summary(Kind::records, options),
        categorical(std::make_shared<const Categorical>(record_options.categorical)),
        max_memory(record_options.max_memory) {}

  static Index count_arms(const Request& request) noexcept { return request.actions.count(); }

  std::shared_ptr<const Categorical> categorical;
  std::int64_t max_memory;
};

// RecordBandit describes these calls, and checks their records.
class SparseInterface : public EngineOn<Request> {
 public:
  virtual Status answer(AnyScratch&, const Request&, Mask masks, Answer&) const noexcept = 0;

  // Learning needs this first.
  virtual Status make_room(AnyScratch& own, const RecordObservation&) noexcept = 0;
  virtual void learn(AnyScratch& own, const RecordObservation&) noexcept = 0;

  virtual void erase(const Records& contexts) = 0;

  virtual double table_load() const noexcept = 0;
  virtual std::vector<Share> explain(const Request&, Index row) const = 0;
  virtual std::vector<Share> importance() const = 0;
};

// Throws Refusal.
GLB_FAST_ENTRY std::unique_ptr<SparseInterface> make_sparse_engine(const Options& options,
                                                                   const RecordOptions& record_options);

}  // namespace detail
}  // namespace glb_fast
