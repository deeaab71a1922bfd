"""Sessions, whose process lives from cell to cell for as long as the client stays connected."""
