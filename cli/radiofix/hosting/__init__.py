"""A whole site in one process, for `radiofix up` and `radiofix demo`."""
