"""One training from first step to adapter: the loop, the learners, checkpoints and logs."""
