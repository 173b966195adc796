"""The default rule, which lists only what its false discovery rate covers."""
