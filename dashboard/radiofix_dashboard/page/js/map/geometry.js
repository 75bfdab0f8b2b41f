// Points are [x, y] in metres. A ring is a closed list of points; an area's rings include holes.

export const distance = ([x1, y1], [x2, y2]) => Math.hypot(x2 - x1, y2 - y1);
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
export const between = ([x1, y1], [x2, y2], share) => [
  x1 + (x2 - x1) * share,
  y1 + (y2 - y1) * share,
];

/** The box around some points, or null if there are none. */
export function boxOf(points) {
  if (!points.length) return null;
  const box = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
  for (const [x, y] of points) {
    [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x)];
    [box.bottom, box.top] = [Math.min(box.bottom, y), Math.max(box.top, y)];
  }
  return { ...box, width: box.right - box.left, height: box.top - box.bottom };
}

/** Where a horizontal line crosses the rings, from left to right. */
function crossings(rings, y) {
  const found = [];
  for (const ring of rings) {
    for (let index = 1; index < ring.length; index++) {
      const [[x1, y1], [x2, y2]] = [ring[index - 1], ring[index]];
      if (y1 > y !== y2 > y) found.push(x1 + ((y - y1) / (y2 - y1)) * (x2 - x1));
    }
  }
  return found.sort((a, b) => a - b);
}

export const contains = (rings, [x, y]) =>
  crossings(rings, y).filter((at) => at < x).length % 2 === 1;

/** A point inside an area, even an L-shaped one, and how wide the area is there. */
export function innerPoint(rings) {
  const box = boxOf(rings.flat());
  let best = { middle: rings[0][0], span: 0 };
  for (const share of [0.5, 0.3, 0.7]) {
    const y = box.bottom + share * box.height;
    const xs = crossings(rings, y);
    for (let index = 1; index < xs.length; index += 2) {
      const span = xs[index] - xs[index - 1];
      if (span > 1.5 * best.span) best = { middle: [xs[index] - span / 2, y], span };
    }
  }
  return best;
}

/** From a plan's pixels, counted up from its bottom left corner, to metres. */
export const planMatrix = ({ origin, rotation, scale }) =>
  new DOMMatrix()
    .translate(...origin)
    .rotate(rotation)
    .scale(scale);

export function transform(matrix, [x, y]) {
  const point = matrix.transformPoint({ x, y });
  return [point.x, point.y];
}

export function planCorners(plan, { width, height }) {
  const corners = [
    [0, 0],
    [width, 0],
    [width, height],
    [0, height],
  ];
  return corners.map((corner) => transform(planMatrix(plan), corner));
}
