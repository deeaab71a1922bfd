"""The worker that runs generated programs. It is started as a process, and never imported."""
