"""Values as data: the tree that text is read into, its number, and its shapes."""
