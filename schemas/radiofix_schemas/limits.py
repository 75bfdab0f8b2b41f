"""Limits on input, each set well above real use."""

MAX_FRAME_BYTES = 128 * 1024
MAX_TRANSMITTERS = 2_000  # in one frame; a scan in a mall holds several hundred
MAX_ID_LENGTH = 128  # a transmitter id; an iBeacon's takes 56 characters
MAX_NAME_LENGTH = 64  # a site, device, receiver, floor, room or zone
MIN_LEVEL = -150.0  # dBm, far below any radio's noise
MAX_LEVEL = 20.0  # dBm, the most that Bluetooth can report
NO_RSSI = frozenset({127, 0, -127})  # what Bluetooth stacks report for a level that they lack
MAX_TIME = 1e11  # Unix seconds; a larger number is milliseconds given by mistake
MAX_COORDINATE = 1e8  # metres; projected coordinates reach 2e7
MAX_MOVE = 1_000.0  # metres along each axis, between two frames
MAX_SPEED = 50.0  # metres a second
MIN_RANGE, MAX_RANGE = -50.0, 1_000.0  # metres; an uncalibrated anchor reads short by its bias
MAX_TRACK_BYTES = 2_048
MAX_IMAGE_BYTES = 10 * 1024 * 1024  # one floor plan
MAX_SITE_BYTES = 100 * 1024 * 1024  # a site file with its plans
MAX_FLOORS = 200
MAX_AREAS = 5_000  # rooms, zones, walls or walkable areas on one floor
MAX_POSITIONS = 10_000  # of transmitters or receivers, on one floor of a site or in one table
MAX_VERTICES = 10_000  # in one ring or line
MAX_PRIOR_ENTRIES = 1_000
