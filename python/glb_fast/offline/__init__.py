"""Judge policies and arms on logged decisions.

`evaluate` and `compare` are for fixed policies, `replay` and `progressive` for one that learns as it goes,
`report` for the arms of a running test, and `lift` for a launch. All take a log whole or in batches, and keep
only running sums.
"""

from glb_fast._log import Log
from glb_fast.offline._evaluate import Comparison, Evaluation, compare, evaluate, logged, progressive, replay
from glb_fast.offline._intervals import Estimate
from glb_fast.offline._lift import Launch, Lift, lift
from glb_fast.offline._report import ArmReport, Report, Standings, report, short_name

__all__ = [
    "ArmReport",
    "Comparison",
    "Estimate",
    "Evaluation",
    "Launch",
    "Lift",
    "Log",
    "Report",
    "Standings",
    "compare",
    "evaluate",
    "lift",
    "logged",
    "progressive",
    "replay",
    "report",
    "short_name",
]
