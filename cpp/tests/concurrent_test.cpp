// Concurrent and its lock, for ThreadSanitizer. A thread says when it has to wait, so the tests of order need
// no clock.
#include <future>
#include <glb_fast/threads/concurrent.hpp>
#include <thread>

#include "check.h"

using namespace glb_fast;

namespace {

// Starts call(notice) on a thread, and returns once the lock has made it wait, which it must.
template <class Call>
auto blocked(Call call) {
  const auto waits = std::make_shared<std::atomic<bool>>(false);
  auto result = std::async(std::launch::async, call, [waits] { *waits = true; });
  while (!*waits) CHECK(result.wait_for(std::chrono::milliseconds(1)) == std::future_status::timeout);
  return result;
}

void must_not_wait() { CHECK(false); }

struct Counter : Concurrent<int> {
  Counter() : Concurrent(0) {}
  auto blocked_reader() {
    return blocked([this](auto notice) { return *read(notice); });
  }
  auto blocked_writer() {
    return blocked([this](auto notice) { return ++*write(notice); });
  }
};

void readers_cannot_starve_a_writer() {
  Counter counter;
  auto first = counter.read(must_not_wait);
  std::async(std::launch::async, [&] { counter.read(must_not_wait); }).get();
  auto writer = counter.blocked_writer();
  auto late = counter.blocked_reader();
  CHECK(*first == 0);
  first.reset();
  CHECK(late.get() == 1);
}

void writers_cannot_starve_a_reader() {
  Counter counter;
  auto first = counter.write(must_not_wait);
  auto second = counter.blocked_writer();
  auto third = counter.blocked_writer();
  auto reader = counter.blocked_reader();
  ++*first;
  first.reset();
  CHECK(reader.get() == 1);
  CHECK(second.get() == 2 && third.get() == 3);
}

void a_hold_stops_updates_alone() {
  Counter counter;
  auto held = counter.hold(must_not_wait);
  auto writer = counter.blocked_writer();
  CHECK(std::async(std::launch::async, [&] { return *counter.read(must_not_wait); }).get() == 0);
  *counter.upgrade(std::move(held)) = 10;
  CHECK(writer.get() == 11);
}

constexpr Index kDim = 12;
const Vector kOnes = Vector::Ones(kDim);

GLBOMD ridge() {
  Options options;
  options.family = Family::gaussian;
  options.regularization = 1000;
  options.dispersion = 1;
  return GLBOMD(kDim, options);
}

// After n rewards of 1 for a row of ones, ridge regression has a closed form.
void check_whole(const GLBOMD& bandit, Scratch& scratch) {
  const double evidence = double(bandit.rounds() * kDim);
  double mean = 0;
  require(bandit.predict(scratch, kOnes, &mean));
  CHECK_NEAR(mean, evidence / (1000 + evidence));
}

void nobody_sees_half_an_update() {
  Concurrent<GLBOMD> bandit(ridge());
  std::atomic<bool> saving = true;
  const auto decide = [&](Scratch& scratch) {
    const Matrix arms = Matrix::Identity(kDim, kDim);
    for (Index arm = 0; saving; std::this_thread::yield()) {
      const auto model = bandit.read();
      require(model->select(scratch, Rows(arms.data(), kDim, kDim), arm));
      check_whole(*model, scratch);
    }
  };
  const auto learn = [&] {
    std::int64_t updates = 0;
    for (; saving; ++updates) require(bandit.write()->update(kOnes, 1));
    return updates;
  };
  Scratch first = bandit.read()->new_scratch();
  Scratch second = bandit.read()->new_scratch();
  Scratch checker = bandit.read()->new_scratch();
  std::thread deciders[] = {std::thread(decide, std::ref(first)), std::thread(decide, std::ref(second))};
  auto learner = std::async(std::launch::async, learn);
  auto other_learner = std::async(std::launch::async, learn);

  for (int saves = 0; saves < 20 || bandit.read()->rounds() < 1000; ++saves) {
    bandit.save("concurrent_test.glb");
    check_whole(*load<GLBOMD>("concurrent_test.glb"), checker);
  }
  saving = false;
  for (std::thread& thread : deciders) thread.join();
  const std::int64_t updates = learner.get() + other_learner.get();
  CHECK(bandit.read()->rounds() == updates);
}

void holding_several_in_either_order_cannot_deadlock() {
  const Concurrent<GLBOMD> a(ridge()), b(ridge());
  const auto hold_often = [](std::vector<const Concurrent<GLBOMD>*> bandits) {
    for (int turn = 0; turn < 2000; ++turn) CHECK(!hold_all(bandits, bandits[0], share_history));
  };
  auto other = std::async(std::launch::async, hold_often, std::vector{&a, &b, &a});
  hold_often({&b, &a});
}

}  // namespace

int main() {
  readers_cannot_starve_a_writer();
  writers_cannot_starve_a_reader();
  a_hold_stops_updates_alone();
  nobody_sees_half_an_update();
  holding_several_in_either_order_cannot_deadlock();
}
