"""Messages, site description, topics and codecs."""
