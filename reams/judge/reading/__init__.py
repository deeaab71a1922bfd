"""From text to statements: notations, the parser, and the words around a value."""
