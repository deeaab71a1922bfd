"""What runs on the user's machine: planning, downloads, and starting the runner."""
