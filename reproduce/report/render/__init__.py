"""A document as HTML, PDF, CSV, LaTeX and SVG."""
