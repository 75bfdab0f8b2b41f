// @ts-check
// Choosing a room, zone or wall on the map, and dragging, adding and removing its corners.

import { Refusal } from "../api.js";
import { useKeys } from "../hooks.js";
import { between, boxOf, contains } from "../map/geometry.js";
import { viewport } from "../map/viewport.js";
import { useRef, useState } from "../ui.js";
import { editFloor } from "./edits.js";
import { feet, nearest, pixels, SNAP, snapped, toMillimetre } from "./snap.js";

const REACH = matchMedia("(pointer: coarse)").matches ? 22 : 12; // pixels from a handle
const SHORTEST_SPLIT = 3 * REACH; // a shorter edge has no handle in its middle

/**
 * @typedef {object} Shape
 * @property {string} key Its name; a wall has none, and is known by its points.
 * @property {"rooms" | "zones" | "walls"} list
 * @property {number} index
 * @property {Point[][]} lines Rings end at their first point.
 * @typedef {{line: number, corner: number, isNew: boolean}} Handle
 */

/** @param {DescribedFloor | null} floor @returns {Shape[]} */
export function shapesOf(floor) {
  /** @param {"rooms" | "zones"} list @returns {Shape[]} */
  const areas = (list) =>
    (floor?.[list] ?? []).map(({ name, geometry }, index) => ({
      key: name,
      list,
      index,
      lines: geometry.coordinates,
    }));
  /** @type {Shape[]} */
  const walls = (floor?.walls ?? []).map(({ coordinates }, index) => ({
    key: JSON.stringify(coordinates),
    list: "walls",
    index,
    lines: [coordinates],
  }));
  return [...areas("rooms"), ...areas("zones"), ...walls];
}

/**
 * The same shape in a description that someone else may have changed.
 * @param {DescribedFloor} floor @param {Shape} shape
 */
export function indexIn(floor, { key, list, lines }) {
  const same = shapesOf(floor).find((one) => one.key === key && one.list === list);
  if (!same || String(same.lines) !== String(lines))
    throw new Refusal("someone else has just changed this; try again");
  return same.index;
}

/** @param {Floor} floor */
export function useShapes(floor) {
  const [chosen, setChosen] = useState(/** @type {{key: string, handle?: Handle} | null} */ (null));
  /** The lines being dragged, which are drawn until they have been saved. */
  const draft = useRef(/** @type {Point[][] | null} */ (null));
  const shapes = shapesOf(floor.described);
  const shape = shapes.find(({ key }) => key === chosen?.key);
  const handle = chosen?.handle;
  const corner = handle && shape?.lines[handle.line]?.[handle.corner];
  const closed = shape?.list !== "walls";
  const canRemove = Boolean(
    handle && corner && shape && shape.lines[handle.line].length > (closed ? 4 : 2),
  );

  /** @param {Point[][]} lines @param {Handle} [kept] */
  async function save(lines, kept) {
    if (!shape) return;
    draft.current = lines;
    try {
      await editFloor(floor, (own) => {
        const index = indexIn(own, shape);
        if (shape.list === "walls") own.walls[index].coordinates = lines[0];
        else own[shape.list][index].geometry.coordinates = lines;
      });
      setChosen({ key: closed ? shape.key : JSON.stringify(lines[0]), handle: kept });
    } finally {
      draft.current = null;
      viewport.animate();
    }
  }

  /** Its lines with a corner added, moved or, with no point, removed. @param {Handle} at @param {Point[]} point */
  function edited({ line, corner: index, isNew }, ...point) {
    const lines = shape?.lines ?? [];
    const open = lines[line]
      .slice(0, closed ? -1 : undefined)
      .toSpliced(index, isNew ? 0 : 1, ...point);
    return lines.with(line, closed ? [...open, open[0]] : open);
  }

  /** @returns {Map<Point, Handle>} Corners, and the middles of edges. */
  function handles() {
    const found = new Map();
    for (const [line, points] of (shape?.lines ?? []).entries()) {
      for (const [index, point] of points.entries()) {
        const before = points[index - 1];
        if (!closed || index < points.length - 1)
          found.set(point, { line, corner: index, isNew: false });
        if (before && pixels(before, point) > SHORTEST_SPLIT)
          found.set(toMillimetre(between(before, point, 0.5)), {
            line,
            corner: index,
            isNew: true,
          });
      }
    }
    return found;
  }

  /** @param {Point} point */
  function handleAt(point) {
    const all = handles();
    const at = !draft.current && nearest([...all.keys()], point, REACH);
    return at ? { at, .../** @type {Handle} */ (all.get(at)) } : null;
  }

  const removeCorner = () => canRemove && handle && save(edited(handle));
  useKeys({ Escape: () => setChosen(null), Delete: removeCorner });

  /** @type {MapView} */
  const map = {
    tap(point) {
      const hit = handleAt(point);
      if (hit?.isNew) return save(edited(hit, hit.at), { ...hit, isNew: false });
      const key = (hit ? shape : shapeAt(shapes, point))?.key;
      setChosen(key ? { key, handle: hit ?? undefined } : null);
    },
    grab(point) {
      const hit = handleAt(point);
      if (!hit) return null;
      const others = shapes.filter((one) => one !== shape).flatMap(({ lines }) => lines);
      const own = edited(hit, hit.at)[hit.line];
      const neighbours = [
        own[hit.corner - 1] ?? (closed && own.at(-2)),
        own[hit.corner + 1],
      ].filter(Boolean);
      return {
        move(to) {
          draft.current = edited(hit, snapped(to, others, neighbours));
          viewport.animate();
        },
        drop: () => draft.current && save(draft.current, { ...hit, isNew: false }),
        cancel() {
          draft.current = null;
          viewport.animate();
        },
      };
    },
    draw(painter) {
      if (!shape) return;
      const lines = draft.current ?? shape.lines;
      painter.shape(lines, {
        stroke: "accent",
        width: 3,
        fill: closed && "accent",
        fillAlpha: 0.12,
      });
      const middles = draft.current ? [] : [...handles()].filter(([, { isNew }]) => isNew);
      painter.circles(
        middles.map(([point]) => point),
        4,
        { fill: "accent", alpha: 0.6 },
      );
      painter.circles(lines.flat(), 6.5, { fill: "surface", stroke: "accent", width: 2 });
      if (corner && !draft.current) painter.circles([corner], 6.5, { fill: "accent" });
    },
  };
  return {
    map,
    shapes,
    shape,
    corner,
    canRemove,
    removeCorner,
    /** @param {Point} to */
    moveCorner: (to) => handle && save(edited(handle, to), handle),
    /** @param {Shape | null} one */
    choose(one) {
      setChosen(one && { key: one.key });
      if (one) viewport.reveal(one.lines[0][0]);
    },
  };
}

/**
 * A wall beside a point, or else the smallest room or zone around it.
 * @param {Shape[]} shapes @param {Point} point
 */
function shapeAt(shapes, point) {
  const wall = shapes.find(
    ({ list, lines }) => list === "walls" && nearest(feet(lines[0], point), point, SNAP),
  );
  /** @param {Shape} shape */
  function size({ lines }) {
    const box = boxOf(lines[0]);
    return box ? box.width * box.height : 0;
  }
  const around = shapes.filter(({ list, lines }) => list !== "walls" && contains(lines, point));
  return wall ?? around.sort((a, b) => size(a) - size(b))[0];
}
