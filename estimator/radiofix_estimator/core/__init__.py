"""The array types that every other layer works on."""
