"""The runs that are committed under results/, without the public data that they quote."""
