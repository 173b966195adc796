"""From the user's files to one table of events: `event`, `node` (a code) and `unit`."""
