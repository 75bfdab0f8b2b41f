"""The radio map: what is heard where, and the likelihood of a scan under it."""
