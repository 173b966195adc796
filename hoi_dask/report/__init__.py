"""Self-contained HTML pages, and the look of their figures."""
