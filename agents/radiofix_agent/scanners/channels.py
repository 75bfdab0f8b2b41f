"""Wi-Fi channel numbers and their frequencies."""

from radiofix_schemas.errors import RadiofixError


def channel_frequency(channel: int, *, six_gigahertz: bool = False) -> int:
    """A channel's centre in MHz. The 6 GHz band uses the other bands' numbers again."""
    if six_gigahertz:
        return 5935 if channel == 2 else 5950 + 5 * channel
    if channel == 14:
        return 2484
    return (2407 if channel < 14 else 5000) + 5 * channel


def parse_channels(text: str) -> tuple[int, ...]:
    """The frequencies of a list such as `1,6,11,5975`, which holds channel numbers or MHz."""
    frequencies = []
    for part in text.replace(",", " ").split():
        number = int(part) if part.isdecimal() and len(part) <= 4 else 0
        if 1 <= number <= 14 or 32 <= number <= 177:
            frequencies.append(channel_frequency(number))
        elif 2412 <= number <= 7115:
            frequencies.append(number)
        else:
            raise RadiofixError(
                f"--channels: {part!r} is not a channel number or a frequency in MHz;"
                " write them as in 1,6,11,5975"
            )
    return tuple(frequencies)
