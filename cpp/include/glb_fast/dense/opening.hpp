// A model's first observations. Its prior follows the columns' scales, and scales from a few rows are noise.
// So these are kept, and learned afresh each time that their number doubles. After that the prior holds
// still.
#pragma once

#include "glb_fast/dense/columns.hpp"
#include "glb_fast/dense/interface.hpp"
#include "glb_fast/dense/recipe.hpp"

namespace glb_fast::detail {

class Opening {
 public:
  Opening(const Recipe& recipe, const Layout& layout)
      : open_(!recipe.regularization),
        most_rows_(layout.outcomes > 0 ? layout.outcomes / layout.blocks() : 1 + recipe.scores_differences),
        kept_(open_ ? practical::kYouth : 0),
        features_(layout.dim, open_ ? practical::kYouth + most_rows_ - 1 : 0) {}

  bool is_open() const noexcept { return open_; }
  bool is_full() const noexcept { return std::max(size_, rows_kept()) >= practical::kYouth; }
  Index size() const noexcept { return size_; }
  void close() noexcept {
    open_ = false;
    size_ = 0;
  }

  void keep(const Observation& observation) noexcept {
    const Index first = rows_kept();
    observation.rows.copy_to(features_.data() + first * features_.rows());
    kept_[size_++] = {first + observation.rows.count(), observation.arm, observation.feedback,
                      observation.weight};
  }

  // Of the observations from this one on.
  void blur(const Columns& columns, Index first) noexcept {
    for (Index row = start_of(first); row < rows_kept(); ++row) {
      for (Index j = 0; j < columns.size(); ++j)
        features_(j, row) = columns[j].scale.blurred(features_(j, row));
    }
  }

  Observation operator[](Index n) const noexcept {
    const Index dim = features_.rows();
    return {Rows(features_.data() + start_of(n) * dim, kept_[n].end - start_of(n), dim), kept_[n].arm,
            kept_[n].feedback, kept_[n].weight};
  }

  template <class Archive>
  void transfer(Archive& archive, Index arms, Index outcomes) {
    archive.choice(open_, !kept_.empty());
    archive.count(size_, open_ ? practical::kYouth - 1 : 0);
    for (Index n = 0; n < size_; ++n) {
      Kept& kept = kept_[n];
      archive.count(kept.end, std::min<Index>(start_of(n) + most_rows_, practical::kYouth - 1));
      archive.count(kept.arm, arms - 1);
      archive.number(kept.feedback);
      archive.non_negative(kept.weight);
      const Index rows = kept.end - start_of(n);
      const Index choices = outcomes / most_rows_ * rows;
      archive.expect(outcomes > 0 ? rows >= 0 && kept.feedback >= 0 && kept.feedback <= double(choices)
                                  : rows == most_rows_);
    }
    archive.numbers(features_.data(), rows_kept() * features_.rows());
  }

 private:
  struct Kept {
    Index end;  // of its rows
    Index arm;
    double feedback, weight;
  };

  Index start_of(Index n) const noexcept { return n > 0 ? kept_[n - 1].end : 0; }
  Index rows_kept() const noexcept { return start_of(size_); }

  bool open_;
  Index most_rows_;
  Index size_ = 0;
  std::vector<Kept> kept_;
  Matrix features_;  // a column for each row
};

}  // namespace glb_fast::detail
