"""The `reams` commands. Each keeps its heavy imports until it is called."""
