// Threads that decide on one RecordBandit, and teach it.
#include <glb_fast/glb_fast.hpp>
#include <thread>

using Shared = glb_fast::Concurrent<glb_fast::RecordBandit>;

void serve(Shared& bandit, const glb_fast::Records& items, const char* country, glb_fast::Index favourite) {
  glb_fast::Scratch scratch = bandit.read()->new_scratch();
  glb_fast::Records user = bandit.read()->new_records();
  user.text("country", country).number("age", 34).end();

  for (int visit = 0; visit < 500; ++visit) {
    glb_fast::Index row = 0;
    double probability = 0;
    glb_fast::require(bandit.read()->sample(scratch, {user, items}, row, probability));
    glb_fast::require(bandit.write()->update({user, items}, row, row == favourite));
  }
}

int main() {
  Shared bandit{glb_fast::RecordBandit()};
  glb_fast::Records items = bandit.read()->new_records();
  items.text("id", "a17").text("tags", "red").text("tags", "sale").end();
  items.text("id", "b02").number("price", 120).end();

  std::thread other([&] { serve(bandit, items, "SE", 1); });
  serve(bandit, items, "PT", 0);
  other.join();
  bandit.save("model.glb");
  return bandit.read()->rounds() == 1000 ? 0 : 1;
}
