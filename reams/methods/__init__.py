"""What a method is, the paper's Algorithm 1, and the solver that needs no answer key."""
