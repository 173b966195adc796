"""One reader for each format. Each turns its input into delayed blocks of events."""
