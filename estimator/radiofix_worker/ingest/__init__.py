"""From the broker to a batch: routing, queueing and decoding frames."""
