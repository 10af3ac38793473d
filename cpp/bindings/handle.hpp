// A bandit as Python holds it. Any thread may call it, and decisions run side by side.
//
// Each call here runs work(bandit, …) under the lock, and without the GIL if it is long or has to wait. So
// `work` must not touch Python objects.
#pragma once

#include <thread>

#include "arguments.hpp"
#include "gil.hpp"
#include "scratch_pool.hpp"

namespace glb_fast::python {

inline std::optional<Layout> layout_of(const Ranker& bandit) {
  const auto* dense = dynamic_cast<const DenseRanker*>(&bandit);
  return dense ? std::optional(dense->layout()) : std::nullopt;
}

inline std::shared_ptr<const Categorical> categorical_of(const Ranker& bandit) {
  const auto* records = dynamic_cast<const RecordBandit*>(&bandit);
  return records ? records->summary().categorical : nullptr;
}

struct Handle {
  explicit Handle(std::unique_ptr<Ranker> bandit)
      : kind(bandit->kind()),
        layout(layout_of(*bandit)),
        thompson(bandit->options().explore == Explore::thompson),
        categorical(categorical_of(*bandit)),
        models(layout ? layout->models : 0),
        forgets(bandit->options().half_life.has_value()),
        pool(bandit->scratch()),
        guard(std::move(bandit)) {}

  // What a call's cost is judged by, before it takes the lock.
  const Kind kind;
  const std::optional<Layout> layout;  // of a dense bandit, as made: `models` has the number of arms now
  const bool thompson;
  const std::shared_ptr<const Categorical> categorical;  // of a RecordBandit
  Relaxed<Index> models;
  Relaxed<bool> forgets;

  // Of a RecordBandit: what Converters::spelling_in gave for its columns, or null. The GIL guards it.
  py::object spelling;

  ScratchPool pool;
  Concurrent<> guard;
  std::thread::id in_signal_handler;  // the thread, if any, that runs one in the middle of a batch
};

// The `self` of a method of the bandits of these kinds, or of any kind.
template <class Bandit, Kind... kKinds>
class Self {
 public:
  Self() = default;
  explicit Self(py::handle object) : Self(Box<Handle>::open(object)) {}
  explicit Self(Handle& handle) : handle_(&handle) {
    if (sizeof...(kKinds) > 0 && ((handle.kind != kKinds) && ...)) {
      throw py::type_error("this call is for another kind of learner");
    }
  }

  Handle& handle() const noexcept { return *handle_; }
  const Layout& layout() const noexcept { return *handle_->layout; }

  // Of reading or updating an ellipsoid this many times. The constant is for what does not grow with it.
  double cost(Index passes) const noexcept {
    return double(passes) * square(double(layout().coefficients()) + 8);
  }
  double cost_per_model(Index passes = 1) const noexcept { return cost(passes * handle_->models); }
  Index passes_for_probabilities() const noexcept { return handle_->thompson ? kManyPasses : 1; }

  template <class Work>
  auto read(double cost, Work&& work) const {
    Gil gil(cost);
    return work(cast(*handle_->guard.read(gil.releaser())));
  }
  template <class Work>
  auto read(Work&& work) const {
    return read(0, work);
  }

  // For work on the whole model, which decisions should not wait for.
  template <class Work>
  auto hold(double cost, Work&& work) const {
    if (interrupts_a_batch()) return read(work);  // which holds it already
    Gil gil(cost);
    return work(cast(*handle_->guard.hold(gil.releaser())));
  }

  template <class Work>
  EIGEN_ALWAYS_INLINE auto write(double cost, Work&& work) const {
    refuse_within_a_batch();
    Gil gil(cost);
    return work(cast(*handle_->guard.write(gil.releaser())));
  }

  // work(bandit, scratch) returns a Status, and may score this many rows.
  template <class Work>
  EIGEN_ALWAYS_INLINE void decide(Index rows, double cost, Work&& work) const {
    ScratchPool::Lease lease(handle_->pool);
    Gil gil(cost);
    const auto bandit = handle_->guard.read(gil.releaser());
    raise_unless_ok(work(cast(*bandit), lease.scratch(*bandit, std::max<Index>(rows, handle_->models))));
  }
  template <class Work>
  void decide(Index rows, Work&& work) const {
    decide(rows, cost(rows), work);
  }

  // work(bandit) returns a Status.
  template <class Work>
  void learn(Work&& work) const {
    learn(cost_of_learning(1), work);
  }
  template <class Work>
  void learn(double cost, Work&& work) const {
    const bool alarmed = write(cost, [&](Bandit& bandit) {
      const bool quiet = bandit.alarms() == 0;
      raise_unless_ok(work(bandit));
      return quiet && bandit.alarms() > 0;
    });
    if (alarmed) warn_of_alarm();
  }

  // work(bandit, interrupt) returns a Status. A long batch is learned by a copy, which then takes the model's
  // place. So decisions go on meanwhile, and Ctrl-C leaves the model as it was.
  template <class Work>
  void learn_batch(Index rows, Work&& work) const {
    Layout now = layout();
    now.models = handle_->models;
    const double cost = cost_of_learning(rows);
    const double bytes = double(now.state_bytes());
    if (cost < std::min(kLongBatch + kCostOfCopyingAByte * bytes, Gil::kLong) || bytes > kMostBytesCopied) {
      return learn(cost, [&](Bandit& bandit) { return work(bandit, {}); });
    }
    refuse_within_a_batch();
    bool alarmed;
    {
      Gil gil(cost);
      auto held = handle_->guard.hold();
      const auto twin = clone(cast(*held));
      const double rows_per_check = kCostBetweenSignalChecks / cost_of_learning(1);
      double unchecked = 0;
      const Status status = work(*twin, [&] {
        if (++unchecked < rows_per_check) return false;
        unchecked = 0;
        return signal_handler_raised(gil);
      });
      if (status.code == Code::interrupted) {
        gil.acquire();
        throw py::error_already_set();
      }
      raise_unless_ok(status);
      alarmed = held->alarms() == 0 && twin->alarms() > 0;
      handle_->guard.upgrade(std::move(held))->swap_models(*twin);
    }
    if (alarmed) warn_of_alarm();
  }

  // The features in an argument. Those of a data frame or a record are found by name.
  EIGEN_ALWAYS_INLINE Features features(py::handle value, const char* name, int ndim) const {
    return may_have_names(value) ? Features(by_name(value, name), name, ndim) : Features(value, name, ndim);
  }
  Features batch(py::handle value, const char* name) const {
    if (!may_have_names(value)) return Features::batch(value, name, layout().dim);
    return Features::batch(by_name(value, name), name, layout().dim);
  }

  // A learner takes the names of the first data frame that it has learned from.
  EIGEN_ALWAYS_INLINE void remember_names(py::handle value) const {
    if (may_have_names(value)) take_names(value);
  }

  // Whether this is a signal handler, run from the middle of a batch that holds the model.
  bool interrupts_a_batch() const noexcept {
    const std::thread::id thread = handle_->in_signal_handler;
    return thread != std::thread::id() && thread == std::this_thread::get_id();
  }

  void refuse_within_a_batch() const {
    if (interrupts_a_batch())
      throw std::runtime_error("a signal handler cannot change a learner in the middle of its update_many");
  }

  // A tenth of a second or so.
  static constexpr double kCostBetweenSignalChecks = 2e8;

 private:
  static constexpr Index kManyPasses = 1000;         // as Thompson sampling makes for its probabilities
  static constexpr double kLongBatch = 2e7;          // some milliseconds
  static constexpr double kCostOfCopyingAByte = 20;  // ten times over, so that the copy adds a tenth at most
  static constexpr double kMostBytesCopied = 1 << 29;

  static Bandit& cast(Ranker& bandit) noexcept { return static_cast<Bandit&>(bandit); }
  static const Bandit& cast(const Ranker& bandit) noexcept { return static_cast<const Bandit&>(bandit); }

  EIGEN_ALWAYS_INLINE static bool may_have_names(py::handle value) {
    if (is_plain_array(value)) return false;
    if (PyList_CheckExact(value.ptr()))
      return PyList_GET_SIZE(value.ptr()) > 0 && PyDict_Check(PyList_GET_ITEM(value.ptr(), 0));
    return !value.is_none() && !PyTuple_CheckExact(value.ptr()) && !Box<SharedArms>::is_one(value);
  }

  [[gnu::noinline]] py::object by_name(py::handle value, const char* name) const {
    return Converters::features_in(value, name, read(std::mem_fn(&Ranker::columns)), layout().dim);
  }

  [[gnu::noinline]] void take_names(py::handle value) const {
    if (!read(std::mem_fn(&Ranker::columns)).empty()) return;
    const std::string text = py::str(Converters::columns_in(value));
    write(0, [&](Bandit& bandit) {
      if (bandit.columns().empty()) bandit.set_columns(text);
    });
  }

  double cost_of_learning(Index rows) const noexcept {
    constexpr Index kPassesPerOutcome = 8;  // Newton's steps on a softmax
    const Index passes = rows * (1 + kPassesPerOutcome * layout().outcomes);
    return handle_->forgets ? cost_per_model(2 * passes) : cost(passes);
  }

  bool signal_handler_raised(Gil& gil) const noexcept {
    gil.acquire();
    handle_->in_signal_handler = std::this_thread::get_id();
    const bool raised = PyErr_CheckSignals() != 0;
    handle_->in_signal_handler = {};
    gil.release();
    return raised;
  }

  static void warn_of_alarm() {
    warn(PyExc_RuntimeWarning,
         "alarm: the rewards contradict the certified confidence set, so norm_bound is too small, the family "
         "is wrong or the rewards drift. Learning goes on, but `guaranteed` is now False.");
  }

  Handle* handle_ = nullptr;
};

inline void build(py::handle object, std::unique_ptr<Ranker> bandit) {
  Box<Handle>::fill(object, std::make_unique<Handle>(std::move(bandit)));
}

py::object prepare_arms(Rows arms);
Options to_options(const py::dict& keywords);
py::dict to_keywords(const Options& options);
std::optional<std::uint64_t> to_seed(py::handle value);

void bind_learner(py::module_& module);
void bind_snapshots(py::module_& module);
void bind_catalogues(py::module_& module);
void bind_arms(py::module_& module);
void bind_shared(py::module_& module);
void bind_contextual(py::module_& module);
void bind_dueling(py::module_& module);
void bind_softmax(py::module_& module);
void bind_records(py::module_& module);

}  // namespace glb_fast::python

// pybind11's documented place for a conversion of one's own.
template <class Bandit, glb_fast::Kind... kKinds>
struct pybind11::detail::type_caster<glb_fast::python::Self<Bandit, kKinds...>> {
  using Self = glb_fast::python::Self<Bandit, kKinds...>;
  PYBIND11_TYPE_CASTER(Self, const_name("Learner"));
  bool load(handle object, bool) {
    value = Self(object);
    return true;
  }
};
