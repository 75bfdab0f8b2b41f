"""Where devices have been.

Workers commit `records` to the store's journal, in the same write as a device's state. `History`
drains that journal into an `archive`, which is SQL or Redis, and answers queries from it.
"""
