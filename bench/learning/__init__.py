"""How well the learners learn and decide."""
