"""How values are compared, for each kind of answer that needs more than equality."""
