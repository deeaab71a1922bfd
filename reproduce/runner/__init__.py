"""What runs inside the runner, with no network: methods, grading and the records."""
