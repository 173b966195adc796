"""What the study and the forecast both learn with: seeded samples, and random forests."""
