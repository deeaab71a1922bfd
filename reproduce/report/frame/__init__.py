"""What stands around the topics: the first page, the references, and the order of the whole."""
