"""The formats that a bridge understands. A new one is a file and a line in SOURCES."""

from radiofix_agent.bridge.sources import (
    espresense,
    meraki,
    minew,
    mist,
    network_survey,
    sensor_logger,
    sightings,
    theengs,
)

SOURCES = {
    source.name: source
    for source in (
        espresense.SOURCE,
        theengs.SOURCE,
        minew.SOURCE,
        meraki.SOURCE,
        network_survey.SOURCE,
        sensor_logger.SOURCE,
        mist.SOURCE,
        sightings.SOURCE,
    )
}
