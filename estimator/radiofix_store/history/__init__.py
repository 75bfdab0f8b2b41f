"""Where devices have been.

Workers commit `records` to the store's log, in the same write as a device's state. One worker
drains the log into an `archive`, which is SQL or Redis. A query reads both through a `view`.
"""
