"""What the topics are written with."""
