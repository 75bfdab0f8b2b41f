import math


def content(scans):
    """Each scan as plain values that compare equal, with None for an unknown number."""
    rows = []
    for row in range(len(scans)):
        x, y, time = (None if math.isnan(n) else n for n in (*scans.xy[row], scans.time[row]))
        labels = scans.floor[row], scans.room[row], time, scans.device[row]
        rows.append((x, y, *labels, scans.readings(row)))
    return rows
