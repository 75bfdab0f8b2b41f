"""Getting every scan to a worker, through outages."""
