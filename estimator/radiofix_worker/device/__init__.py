"""What a batch does to one device. No I/O happens here."""
