"""A loop's time, which never goes back, and which windows count only while they can take rewards."""

import threading
import time
from collections.abc import Callable

from glb_fast.journal import Times

_LONGEST_SILENCE = 2.0  # seconds


class Timeline:
    """Without a clock it goes by the system's steady one, which no change of the date moves.

    Attributes:
        is_down: Set it while rewards are being turned away.
        is_watched: Set it while a timer keeps reading it. A long silence then means that the process stood
            still, as one that is stopped or swapped out does.
    """

    def __init__(self, clock: Callable[[], float] | None, last: Times) -> None:
        self.is_down = False
        self.is_watched = False
        self._clock = clock or time.time
        self._steady_clock = clock or time.monotonic
        self._lock = threading.Lock()
        self._last_clock = last.clock
        self._read_at = time.monotonic()
        # Each is held as an offset from the steady clock, so that no rounding builds up.
        self._steady = self._steady_clock()
        self._uptime_offset = last.uptime - self._steady
        self._age_offset = last.age + max(0, self._clock() - last.clock) - self._steady
        self._date_offset = self._clock() - self._steady

    def now(self) -> Times:
        with self._lock:
            steady = self._steady_clock()
            step = steady - self._steady
            self._steady = steady
            read_at = time.monotonic()
            was_silent = self.is_watched and read_at - self._read_at > _LONGEST_SILENCE
            self._read_at = read_at
            if step < 0:
                self._age_offset -= step
            if step < 0 or self.is_down or was_silent:
                self._uptime_offset -= step
            # The next start measures its outage from this date. Too early a one would delete decisions.
            date = max(self._last_clock, steady + self._date_offset, self._clock())
            return Times(steady + self._uptime_offset, steady + self._age_offset, date)
