"""The hashed locks, with the scripts that write and install them."""
