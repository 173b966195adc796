"""The default rule, in stages: rows → design → each node's model → selection → verdict."""
