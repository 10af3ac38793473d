// select_many and sample_many, for any bandit.
#pragma once

#include "handle.hpp"

namespace glb_fast::python {

// An argument of a batch, as python/glb_fast/_batches.py hands it over: a list with an entry for each
// request, or a tuple of the one that they share.
class PerRequest {
 public:
  explicit PerRequest(py::handle entries) : entries_(py::reinterpret_borrow<py::sequence>(entries)) {}

  bool is_shared() const noexcept { return PyTuple_Check(entries_.ptr()); }
  py::object operator[](Index request) const { return entries_[is_shared() ? 0 : request]; }

 private:
  py::sequence entries_;
};

// What make(n) gives for each request of a slice, or once for them all.
template <class Argument>
class Converted {
 public:
  template <class Make>
  void fill(bool is_shared, Index first, Index count, Make&& make) {
    first_ = first;
    is_shared_ = is_shared;
    if (is_shared && !arguments_.empty()) return;
    arguments_.clear();
    arguments_.reserve(count);
    for (Index n = first; n < first + (is_shared ? 1 : count); ++n) {
      try {
        arguments_.push_back(make(n));
      } catch (const py::value_error& error) {
        throw py::value_error(error.what() + (is_shared ? "" : " in request " + std::to_string(n)));
      }
    }
  }

  const Argument& operator[](Index request) const noexcept {
    return arguments_[is_shared_ ? 0 : request - first_];
  }

 private:
  std::vector<Argument> arguments_;
  Index first_ = 0;
  bool is_shared_ = false;
};

// The masks, stakes and candidates of a batch.
class Restrictions {
 public:
  Restrictions(py::handle masks, py::handle values, py::handle costs, py::handle rows)
      : given_masks_(masks), given_values_(values), given_costs_(costs), given_rows_(rows) {}

  // Request n has arms_of(n) arms, and `are_alike` says that all have as many.
  template <class ArmsOf>
  void convert(Index first, Index count, bool are_alike, ArmsOf&& arms_of) {
    const auto is_shared = [&](const PerRequest& given) {
      return given.is_shared() && (are_alike || given[0].is_none());
    };
    masks_.fill(is_shared(given_masks_), first, count,
                [&](Index n) { return MaskArgument(given_masks_[n], arms_of(n)); });
    stakes_.fill(is_shared(given_values_) && is_shared(given_costs_), first, count,
                 [&](Index n) { return StakesArgument(given_values_[n], given_costs_[n], arms_of(n)); });
    rows_.fill(given_rows_.is_shared(), first, count, [&](Index n) { return RowsArgument(given_rows_[n]); });
  }

  template <class Input>
  Question<Input> ask(Index request, Input input) const noexcept {
    input.candidates = rows_[request].candidates;
    return {input, masks_[request], stakes_[request]};
  }

 private:
  PerRequest given_masks_, given_values_, given_costs_, given_rows_;
  Converted<MaskArgument> masks_;
  Converted<StakesArgument> stakes_;
  Converted<RowsArgument> rows_;
};

// What a slice of a batch needs of a scratch, and what each of its requests costs.
struct SliceSize {
  Index arms;
  double cost_each;
};

// Decides in slices, between which updates and Ctrl-C get their turn. If it fails, the random stream is as it
// was.
template <class AnySelf>
class Batch {
 public:
  Batch(AnySelf self, Index count, py::handle threads, bool samples)
      : self_(self), count_(count), samples_(samples), arms_(count), chances_(samples ? count : 0) {
    const Index wanted = to_integer(threads, "threads");
    raise_unless_ok(check_count("threads", wanted, 1, limits::kThreads));
    for (Index n = 0; n < std::clamp<Index>(count, 1, wanted); ++n) leases_.emplace_back(self.handle().pool);
  }

  // For each slice of at most `longest` requests, convert(first, count) gives its SliceSize. Then, under the
  // lock and perhaps without the GIL, work(bandit, decide) is to return decide(ask), for Questions
  // ask(request).
  template <class Convert, class Work>
  void run(Index longest, Convert&& convert, Work&& work) {
    try {
      Index slice = kLeastEach * Index(leases_.size());
      for (Index first = 0, count; first < count_; first += count) {
        count = std::min({slice, longest, count_ - first});
        const SliceSize size = convert(first, count);
        decide_slice(first, count, size, work);
        slice = std::max(slice, Index(AnySelf::kCostBetweenSignalChecks / size.cost_each));
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      }
    } catch (...) {
      if (scratch_) scratch_->parts().stream = stream_;
      throw;
    }
  }

  const std::vector<Index>& arms() const noexcept { return arms_; }

  // What the call returns, with these for its arms.
  py::object results(py::object arms) const {
    return samples_ ? py::make_tuple(arms, to_numpy(chances_.data(), {count_})) : arms;
  }
  py::object results() const { return results(Array<Index>(count_, arms_.data())); }

 private:
  static constexpr Index kLeastEach = 32;  // requests of a thread in a slice, which repay starting it

  template <class Work>
  void decide_slice(Index first, Index count, SliceSize size, Work& work) {
    self_.read(size.cost_each * double(count), [&](const auto& bandit) {
      const Index arms = std::max<Index>(size.arms, self_.handle().models);
      Helpers helpers;
      for (auto lease = std::next(leases_.begin()); lease != leases_.end(); ++lease)
        helpers.push_back(&lease->scratch(bandit, arms));
      Scratch& scratch = leases_.front().scratch(bandit, arms);
      scratch.parts().notice_fork();
      if (!std::exchange(scratch_, &scratch)) stream_ = scratch.parts().stream;

      const Status status = work(bandit, [&](auto&& ask_request) {
        const auto ask = [&](Index n) { return ask_request(first + n); };
        return samples_ ? bandit.sample_many(scratch, count, ask, &arms_[first], &chances_[first], helpers)
                        : bandit.select_many(scratch, count, ask, &arms_[first], helpers);
      });
      if (!status.ok())
        throw py::value_error(status.in_row(-1).message() + " in request " +
                              std::to_string(first + status.row));
    });
  }

  AnySelf self_;
  Index count_;
  bool samples_;
  std::vector<Index> arms_;
  std::vector<double> chances_;
  std::list<ScratchPool::Lease> leases_;
  Scratch* scratch_ = nullptr;  // whose stream it draws from, once it has begun
  Random stream_;               // as that was then
};

}  // namespace glb_fast::python
