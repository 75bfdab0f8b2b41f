"""The radio map: the RSSI to expect in each cell, and the likelihood of a scan under it."""
