"""The radio map: the RSSI to expect all over each floor, and a scan's likelihood under it."""
