import pytest

from bench.learning.extensions import football_log_loss


@pytest.mark.usefixtures("data_dir")
def test_football_is_predicted_better_than_by_elo():
    assert football_log_loss(half_life=2000) < 0.472  # the best Elo rating gets 0.482
