"""Which of an output's statements is its final answer. The key's value is never consulted."""
