"""What a loop counts, and the meaning of each."""

COUNTS = {
    "decisions": "Decisions made",
    "decisions_without_unit": "Decisions whose context lacked the field `unit`, and got a group at random",
    "repeated_decisions": "Decisions whose event id had been used, and got its first answer",
    "rewards": "Rewards that counted",
    "repeated_rewards": "Rewards after a slot's first",
    "late_rewards": "Rewards after their window had closed",
    "unknown_rewards": "Rewards for an event that the journal does not have",
    "activations": "Activations in time",
    "late_activations": "Activations after their window had closed",
    "unknown_activations": "Activations of an event that the journal does not have",
    "learned": "Decisions learned",
    "never_activated": "Decisions that were dropped, as deferred or void",
    "unlearnable": "Decisions that the learner refused, as for an arm that was removed",
    "checkpoints": "Checkpoints saved",
}

# For each group, over the first slots of the decisions that were learned
SUMS = {
    "settled_decisions": "Decisions whose reward is final",
    "observed_reward": "The sum of their rewards",
    "predicted_reward": "The sum of the rewards that the learner expected of them",
}
