// The C library's part of ratios.py, which builds this against the wheel: ratios SECONDS TURNS
//
// Prints a line for each ratio: its name, and the median rates of its two sides and of their ratio, between
// tabs.
#include <glb_fast.h>

#include <chrono>
#include <future>
#include <glb_fast/glb_fast.hpp>
#include <thread>

using namespace glb_fast;

namespace {

using Clock = std::chrono::steady_clock;
using Handle = std::unique_ptr<glb_bandit, decltype(&glb_free)>;
constexpr Index kWarmUp = 5000;
double seconds_per_turn;
int turns;

void ok(glb_status status) {
  if (status != GLB_OK) throw std::runtime_error(glb_last_error());
}

// Logistic rewards on arms of unit length.
struct Problem {
  Problem(Index dim, Index count) : arms(count, dim) {
    for (double& value : arms.reshaped()) value = random.normal();
    arms.rowwise().normalize();
  }
  double reward(Index arm) { return random.uniform() * (1 + std::exp(-3 * arms(arm, 0))) < 1; }

  void play(GLBOMD& bandit) {
    Index arm = 0;
    require(bandit.select(arms, arm));
    require(bandit.update(arms.row(arm), reward(arm)));
  }
  void play(glb_bandit* bandit) { learn(bandit, select(bandit)); }
  size_t select(glb_bandit* bandit) const {
    size_t arm = 0;
    ok(glb_select(bandit, arms.data(), arms.rows(), nullptr, &arm));
    return arm;
  }
  void learn(glb_bandit* bandit, size_t arm) { ok(glb_update(bandit, &arms(arm, 0), reward(arm), 1)); }

  Handle trained() {
    glb_options options = glb_default_options();
    options.seeded = 1;
    glb_bandit* bandit;
    ok(glb_create(arms.cols(), &options, &bandit));
    ok(glb_reserve(bandit, arms.rows()));
    for (Index round = 0; round < kWarmUp; ++round) play(bandit);
    return {bandit, glb_free};
  }

  detail::Random random;
  Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> arms;
};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// Calls in a second, over one turn.
template <class Call>
double rate(Call&& call) {
  constexpr int kBetweenLooks = 50;
  const auto start = Clock::now();
  double calls = 0;
  for (; seconds_since(start) < seconds_per_turn; calls += kBetweenLooks) {
    for (int n = 0; n < kBetweenLooks; ++n) call();
  }
  return calls / seconds_since(start);
}

template <class First, class Second>
void compare(const std::string& name, First&& first, Second&& second) {
  Matrix rates(turns, 3);
  for (auto turn : rates.rowwise()) {
    turn[0] = first();
    turn[1] = second();
    turn[2] = turn[0] / turn[1];
  }
  for (auto column : rates.colwise()) std::sort(column.begin(), column.end());
  std::printf("%s\t%g\t%g\t%g\n", name.c_str(), rates(turns / 2, 0), rates(turns / 2, 1),
              rates(turns / 2, 2));
}

void two_threads_over_one(bool learning) {
  Problem problem(50, 3000);
  const Handle bandit = problem.trained();
  const auto decider = [&](std::uint64_t seed) {
    glb_bandit* attached;
    ok(glb_attach(bandit.get(), seed, &attached));
    return [&, own = Handle(attached, glb_free)] { return rate([&] { problem.select(own.get()); }); };
  };
  const auto first = decider(1);
  const auto second = decider(2);
  std::atomic<bool> done = !learning;
  std::thread learner([&] {
    for (size_t arm = 0; !done; arm = (arm + 1) % 3000) {
      problem.learn(bandit.get(), arm);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
  const auto both = [&] {
    auto other = std::async(std::launch::async, std::cref(second));
    const double own = first();
    return own + other.get();
  };
  compare(std::string("C: two threads over one") + (learning ? ", while a third learns" : ""), both, first);
  done = true;
  learner.join();
}

void c_over_cpp(Index dim, Index count) {
  Problem for_c(dim, count);
  Problem for_cpp(dim, count);
  const Handle c = for_c.trained();
  Options options;
  options.seed = 0;
  GLBOMD cpp(dim, options);
  for (Index round = 0; round < kWarmUp; ++round) for_cpp.play(cpp);
  compare(
      std::string("C on ") + glb_instruction_set() + " over C++, rounds at d = " + std::to_string(dim) +
          ", K = " + std::to_string(count),
      [&] { return rate([&] { for_c.play(c.get()); }); }, [&] { return rate([&] { for_cpp.play(cpp); }); });
}

void c_over_cpp_on_a_catalogue() {
  Problem for_c(64, 100000);
  Problem for_cpp(64, 100000);
  const Index count = for_c.arms.rows();
  glb_options c_options = glb_default_options();
  c_options.seeded = 1;
  glb_bandit* c;
  glb_catalogue* catalogue;
  ok(glb_create(64, &c_options, &c));
  ok(glb_reserve(c, count));
  ok(glb_catalogue_create(c, {for_c.arms.data(), nullptr, size_t(count)}, &catalogue));
  glb_offer offer{};
  offer.catalogue = catalogue;
  Options options;
  options.seed = 0;
  GLBOMD cpp(64, options);
  cpp.reserve(count);
  const ArmSet prepared(for_cpp.arms);

  const auto play_c = [&] {
    size_t arm = 0;
    ok(glb_offer_select(c, &offer, &arm));
    for_c.learn(c, arm);
  };
  const auto play_cpp = [&] {
    Index arm = 0;
    require(cpp.select(prepared, arm));
    require(cpp.update(for_cpp.arms.row(arm), for_cpp.reward(arm)));
  };
  for (Index round = 0; round < kWarmUp; ++round) {
    play_c();
    play_cpp();
  }
  compare(
      "C over C++, rounds on 100,000 prepared arms", [&] { return rate(play_c); },
      [&] { return rate(play_cpp); });
  glb_catalogue_free(catalogue);
  glb_free(c);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  seconds_per_turn = std::atof(argv[1]);
  turns = std::atoi(argv[2]);
  for (const bool learning : {false, true}) two_threads_over_one(learning);
  c_over_cpp(5, 10);
  c_over_cpp(20, 100);
  c_over_cpp(50, 1000);
  c_over_cpp_on_a_catalogue();
}
