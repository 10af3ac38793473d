// The C++ interface. The Python tests hold the maths to the NumPy reference.
#include "check.h"
#include "exercise.hpp"
#include "scratch_tests.hpp"

using namespace glb_fast;

namespace {

template <class Error, class Call>
bool throws(Call&& call) {
  try {
    call();
  } catch (const Error&) {
    return true;
  }
  return false;
}

void projection_matches_a_worked_value() {
  detail::Metric metric(2);
  detail::Probe probe(2);
  for (const Eigen::Vector4d& x :
       {Eigen::Vector4d(0, 1, 0, 0), Eigen::Vector4d(1, 1, 0, 0)}) {  // H = [[2, 1], [1, 3]]
    metric.measure(x, probe);
    metric.add(probe, 1);
  }
  Vector point = Eigen::Vector4d(2, 1, 0, 0);
  detail::Projector(2).project(metric, 1, point);
  CHECK_NEAR(point[0], 0.7720943);
  CHECK_NEAR(point[1], 0.6355080);
}

void eigen_rows_of_either_precision_are_arms() {
  const Eigen::Matrix<float, 3, 2, Eigen::RowMajor> arms{{1, 0}, {0, 1}, {-1, 0}};
  Options options;
  options.family = Family::gaussian;
  options.regularization = 1;
  options.radius = 0;
  GLBOMD bandit(2, options);
  CHECK(bandit.update(arms.row(1), 4).ok());
  CHECK(bandit.update(Eigen::Vector2d(1, 0), -6).ok());
  Index arm = -1;
  CHECK(bandit.select(arms, arm).ok() && arm == 2);
  CHECK_NEAR(bandit.theta()[0], -3);
  CHECK_NEAR(bandit.theta()[1], 2);
}

void an_empty_vector_of_candidates_is_not_every_row() {
  const std::vector<Index> none;
  const double features[] = {1, 2};
  Index arm;
  CHECK(!GLBOMD(1).select(Offer(Rows(features, 2, 1)).among(none.data(), 0), arm).ok());
}

void bad_input_is_a_status_and_changes_nothing() {
  GLBOMD bandit(1);
  static_assert(noexcept(bandit.update(std::declval<Rows>(), 1)));
  const std::string before = to_bytes(bandit);
  const std::vector<double> many(2000, 1.0);
  const std::vector<double> poisoned{1, NAN};
  Index arm;
  CHECK(bandit.update(Rows(many.data(), 1, 1), 2).message() == "reward must lie in [0, 1], got 2");
  CHECK(bandit.update(Rows(many.data(), 1, 2), 1).code == Code::wrong_shape);
  CHECK(bandit.select(Rows(poisoned.data(), 2, 1), arm).row == 1);
  CHECK(bandit.select(Rows(many.data(), 2000, 1), arm).code == Code::over_limit);
  CHECK(to_bytes(bandit) == before);
  bandit.reserve(2000);
  CHECK(clone(bandit)->select(Rows(many.data(), 2000, 1), arm).ok());

  CHECK(throws<Refusal>([] { GLBOMD(0); }));
  CHECK(throws<Refusal>([&] { from_bytes<DuelingBandit>(before); }));
  CHECK(throws<BadSnapshot>([&] { from_bytes(before.substr(0, 40)); }));
}

void a_clone_plays_on_exactly(Ranker&& bandit, int rounds) {
  CHECK(Exercise(bandit, 60).round().ok());
  const auto twin = clone(bandit);
  Exercise ours(bandit, 60);
  Exercise theirs(*twin, 60);
  for (int round = 0; round < rounds; ++round) CHECK(ours.round().ok() && theirs.round().ok());
  CHECK(twin->rounds() == rounds + 1);
  CHECK(to_bytes(*twin) == to_bytes(bandit));
}

void a_copy_goes_its_own_way() {
  Options options;
  options.family = Family::gaussian;
  options.regularization = options.dispersion = 1;
  GLBOMD original(1, options);
  const double x = 1;
  CHECK(original.update(Rows(&x, 1, 1), 6).ok());
  GLBOMD copy = original;
  CHECK(copy.update(Rows(&x, 1, 1), 6).ok());
  CHECK_NEAR(original.theta()[0], 3);
  CHECK_NEAR(copy.theta()[0], 4);
}

void a_stream_passes_in_small_pieces() {
  const GLBOMD bandit(400);
  std::string bytes;
  std::size_t stated = 0;
  std::size_t largest = 0;
  std::size_t offset = 0;
  write_stream(bandit, [&](std::uint64_t size) {
    stated = size;
    return [&](std::string_view piece) {
      bytes += piece;
      largest = std::max(largest, piece.size());
    };
  });
  const auto source = [&](char* to, std::size_t size) {
    largest = std::max(largest, size);
    size = bytes.copy(to, size, offset);
    offset += size;
    return size;
  };
  CHECK(to_bytes(*read_stream<GLBOMD>(source, stated)) == bytes);
  CHECK(stated == bytes.size() && largest < stated / 5);

  // a source that ends before the size it was said to have
  offset = 0;
  bytes.resize(stated / 2);
  CHECK(throws<BadSnapshot>([&] { read_stream(source, stated); }));
}

void a_table_agrees_with_a_map() {
  struct Entry {
    detail::Key key;
    detail::Position next;
  };
  Random random;
  detail::Table<Entry> table(3000);
  std::map<detail::Key, detail::Position> known;
  for (int step = 0; step < 30'000; ++step) {
    const detail::Key key = detail::scramble(1 + random.word() % 9000);
    CHECK(table.find(key) == (known.count(key) ? known[key] : 0));
    if (known.count(key)) continue;
    if (!table.is_full()) {
      known[key] = table.add({key, 0});
      continue;
    }
    const auto at = detail::Position(1 + random.word() % 3000);
    known.erase(table[at].key);
    known[key] = at;
    table.replace(at, {key, 0});
  }
  CHECK(known.size() == 3000);
}

}  // namespace

int main() {
  projection_matches_a_worked_value();
  eigen_rows_of_either_precision_are_arms();
  an_empty_vector_of_candidates_is_not_every_row();
  bad_input_is_a_status_and_changes_nothing();
  for (const Index dim : {1, 9}) for_each_bandit(dim, a_clone_plays_on_exactly);
  a_copy_goes_its_own_way();
  a_stream_passes_in_small_pieces();
  a_table_agrees_with_a_map();
  scratch_tests::run();
}
