import pytest

from glb_fast.serving import Loop


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def open_loop(tmp_path, clock):
    """Opens `state.db` with a window of 10 seconds on the test's clock."""
    opened = []

    def open_loop(learner=None, **options):
        opened.append(Loop(tmp_path / "state.db", learner, **{"window": 10, "clock": clock, **options}))
        return opened[-1]

    yield open_loop
    for loop in opened:
        loop.close()
