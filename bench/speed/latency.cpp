// Latency of a round from C++, at d = 20 and K = 100 with a fixed regularization: latency [ROUNDS]
//
// A run is seeded, so it can be replayed. The machine's interrupts fall on different rounds each time, and
// the quickest of a round's replays shows the library's own tail.
#include <glb_fast.h>

#include <chrono>
#include <glb_fast/glb_fast.hpp>

#include "count_mallocs.hpp"

using namespace glb_fast;

namespace {

constexpr Index kDim = 20;
constexpr Index kArms = 100;
constexpr Index kMostSets = 64;
constexpr Index kWarmUp = 20'000;
long allocations = 0;

// Each round's microseconds, on this many arm sets in rotation.
Vector play(Index sets, Index rounds) {
  using Clock = std::chrono::steady_clock;
  detail::Random random;
  Eigen::Matrix<double, Eigen::Dynamic, kDim, Eigen::RowMajor> pool(kMostSets * kArms + 1, kDim);
  for (double& value : pool.reshaped()) value = random.normal();
  pool.rowwise().normalize();
  const Vector theta = 3 * pool.bottomRows(1).transpose();
  Options options;
  options.regularization = 1;
  options.seed = 0;
  GLBOMD bandit(kDim, options);
  Vector micros = Vector::Zero(kWarmUp + rounds);

  const long before = mallocs;
  for (Index round = 0; round < micros.size(); ++round) {
    const Index first = round % sets * kArms;
    const Rows arms(&pool(first, 0), kArms, kDim);
    const double threshold = -std::log(1 / random.uniform() - 1);
    Index arm = 0;
    const auto start = Clock::now();
    require(bandit.select(arms, arm));
    require(bandit.update(arms[arm], pool.row(first + arm).dot(theta) > threshold));
    micros[round] = std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  }
  allocations += mallocs - before;
  return micros.tail(rounds);
}

void report(const char* name, Vector micros) {
  std::sort(micros.begin(), micros.end());
  const auto at = [&](double share) { return micros[Index(share * double(micros.size()))]; };
  std::printf("  %-22s p50 %.2f us, p99 %.2f us, p99.9 %.2f us (%.1f x p50)\n", name, at(0.5), at(0.99),
              at(0.999), at(0.999) / at(0.5));
}

}  // namespace

int main(int argc, char** argv) {
  const Index rounds = std::max(1L, argc > 1 ? std::atol(argv[1]) : 200'000);
  for (const Index sets : {Index{1}, kMostSets}) {
    std::puts(sets == 1 ? "fixed arms" : "changing arms");
    const Vector first = play(sets, rounds);
    report("one run", first);
    report("quickest of 3 replays", first.cwiseMin(play(sets, rounds)).cwiseMin(play(sets, rounds)));
  }
  std::printf("%ld allocations; %s\n", allocations, glb_instruction_set());
  return allocations != 0;
}
