"""What a program may see of the machine, and what it may ask of the kernel."""
