"""Problems and their answers: the bundled sets, the public ones, and users' files."""
