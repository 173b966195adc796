"""Which groups will keep meeting: learnt from earlier origins, and tested forward in time."""
