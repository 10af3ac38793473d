// No per-round call allocates, from the first round on, with the bandit's scratch or with the caller's.
#include "check.h"
#include "count_mallocs.hpp"
#include "exercise.hpp"

int main() {
  for (const glb_fast::Index dim : {3, 70}) {
    const glb_fast::Index arms = dim == 3 ? 600 : 200;  // a catalogue of the first size is searched
    for_each_bandit(dim, [&](glb_fast::Ranker&& bandit, int rounds) {
      long before = mallocs;
      Exercise exercise(bandit, arms);
      const auto twin = clone(bandit);
      Exercise twins(*twin, arms);
      glb_fast::Scratch scratch = bandit.new_scratch(0);
      CHECK(mallocs > before);  // the counter works

      before = mallocs;
      for (int round = 0; round < rounds; ++round) {
        CHECK(exercise.round().ok() && exercise.round(scratch).ok());
        CHECK(twins.round(scratch).ok());
      }
      double score = 0;
      if (auto* dense = dynamic_cast<glb_fast::DenseRanker*>(&bandit))
        CHECK(!dense->scores(glb_fast::Rows(&score, 1, 1), &score).ok());
      CHECK(mallocs == before);
    });
  }
}
