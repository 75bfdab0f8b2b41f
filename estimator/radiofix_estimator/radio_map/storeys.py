"""The order of a site's floors, which their labels need not give."""

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage

from radiofix_estimator.core import Floats, Scans


def storeys(floors: tuple[str, ...], survey: Scans) -> Floats:
    """Each floor's place from one end: by number, or else beside those that hear the same."""
    if all(floor.removeprefix("-").isdecimal() for floor in floors):
        return np.argsort(np.argsort([int(floor) for floor in floors])).astype(np.float64)
    if len(floors) < 3 or not len(survey):
        return np.arange(float(len(floors)))
    codes = {floor: code for code, floor in enumerate(floors)}
    floor = np.array([codes[name] for name in survey.floor])
    heard = np.zeros((len(floors), len(survey.transmitters)))
    np.add.at(heard, (floor[survey.rows], survey.columns), 1)
    profiles = np.sqrt(heard / np.maximum(heard.sum(axis=1, keepdims=True), 1))
    return np.argsort(leaves_list(linkage(profiles, optimal_ordering=True))).astype(np.float64)
