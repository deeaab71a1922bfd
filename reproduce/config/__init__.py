"""What to run: profiles, the flags that change them, and the methods that they can name."""
