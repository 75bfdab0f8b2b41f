// For a site that knows rooms but no coordinates: rooms as tiles, and devices placed within them.

import { byName } from "../format.js";

const [WIDTH, HEIGHT, GAP] = [10, 6.5, 0.5];

export function schematic(names) {
  const columns = Math.ceil(Math.sqrt(names.length));
  return names.toSorted(byName).map((name, index) => {
    const [left, top] = [
      (index % columns) * (WIDTH + GAP),
      -Math.floor(index / columns) * (HEIGHT + GAP),
    ];
    const [right, bottom] = [left + WIDTH, top - HEIGHT];
    return {
      name,
      rings: [
        [
          [left, top],
          [right, top],
          [right, bottom],
          [left, bottom],
          [left, top],
        ],
      ],
    };
  });
}

/** Where to show some places on a floor, by device. Those with only a room are spread over it. */
export function spots(floor, places) {
  const found = new Map();
  const roomOnly = [];
  for (const place of places) {
    if (place.x != null && !floor.schematic) found.set(place.device, [place.x, place.y]);
    else roomOnly.push(place);
  }
  for (const [name, sharers] of Map.groupBy(roomOnly, (place) => place.room)) {
    const room = floor.rooms.find((each) => each.name === name);
    if (!room) continue;
    const columns = Math.ceil(Math.sqrt(sharers.length / 2));
    const rows = Math.ceil(sharers.length / columns);
    sharers.sort((a, b) => byName(a.device, b.device));
    sharers.forEach(({ device }, index) => {
      const across = ((index % columns) + 0.5) / columns - 0.5;
      const down = (Math.floor(index / columns) + 0.5) / rows - 0.4;
      found.set(device, [
        room.middle[0] + 0.8 * across * room.span,
        room.middle[1] - 0.7 * down * room.box.height,
      ]);
    });
  }
  return found;
}
