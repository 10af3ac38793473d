// Learn which of three arms is clicked most, from C++.
//
//   c++ -std=c++17 -O2 -DNDEBUG embed.cpp $(glb-fast config --cflags --libs) && ./a.out
#include <glb_fast/glb_fast.hpp>
#include <iostream>
#include <random>

int main() {
  const Eigen::Matrix<double, 3, 2, Eigen::RowMajor> arms{{1, 0}, {0, 1}, {-1, 0}};
  const double click_rates[] = {0.3, 0.8, 0.7};
  std::mt19937 visitors;

  glb_fast::Options options;
  options.seed = 0;
  glb_fast::GLBOMD bandit(2, options);  // or glb_fast::load<glb_fast::GLBOMD>() what Python saved

  for (int round = 0; round < 5000; ++round) {
    glb_fast::Index arm = 0;
    glb_fast::require(bandit.select(arms, arm));  // or read the Status, where exceptions are unwelcome
    const bool clicked = std::bernoulli_distribution(click_rates[arm])(visitors);
    glb_fast::require(bandit.update(arms.row(arm), clicked));
  }

  Eigen::RowVector3d rates = Eigen::RowVector3d::Zero();
  glb_fast::require(bandit.predict(arms, rates.data()));
  std::cout << "estimated click rates: " << rates << '\n';
  return rates[1] > rates[2] ? 0 : 1;
}
