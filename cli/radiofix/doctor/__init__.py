"""The checks of `radiofix doctor`."""
