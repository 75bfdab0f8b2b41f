"""Indoor positioning from Wi-Fi and Bluetooth signals."""
