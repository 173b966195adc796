"""Features, by cohort: the HOIs first seen in one unit share one window, and so one graph."""
