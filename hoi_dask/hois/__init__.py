"""From events to every HOI (a set of nodes inside some event) and its persistence."""
