// @ts-check
// Placing and naming receivers and access points.

import { call, Refusal } from "../api.js";
import { ask } from "../dialogs.js";
import { coordinates, joined, matches, sameName } from "../format.js";
import { useLoaded } from "../hooks.js";
import { markerAt } from "../map/markers.js";
import { viewport } from "../map/viewport.js";
import {
  button,
  iconButton,
  lines,
  link,
  nameField,
  paged,
  searchBox,
  section,
  suggestions,
} from "../parts.js";
import { href } from "../route.js";
import { currentFloor, site, whichFloor } from "../site.js";
import { h, useRef, useState } from "../ui.js";
import { visitor } from "../visitor.js";
import { Desk } from "./desk.js";
import { editSite, floorIn } from "./edits.js";
import { usePlacement } from "./placement.js";
import { toMillimetre } from "./snap.js";
import { useTool } from "./tool.js";

const MOST_LABELLED = 80; // in view

/**
 * @typedef {object} Radio
 * @property {string} id
 * @property {"receiver" | "transmitter"} role
 * @property {string | null} room
 * @property {[number, number | null, number | null, FloorName] | null} loudest
 */

/** @param {{work: Work}} props */
export function RadiosStep({ work }) {
  const [floor, tool] = [currentFloor(), useTool()];
  const [search, setSearch] = useState("");
  /** @type {Loaded<Radio[]>} */
  const known = useLoaded("radios", {}, { revisions: ["models", "survey", "receivers"] });
  const placement = usePlacement(floor);
  const dragged = useRef(/** @type {{id: string, at: Point} | null} */ (null));
  const radios = new Map(known.data?.map((radio) => [radio.id, radio]));
  const here = floor.described?.transmitters ?? [];
  const placed = new Set(
    site.description.floors.flatMap((one) => one.transmitters?.map(({ id }) => id) ?? []),
  );
  const markers = () =>
    here.map((one) => ({
      ...one,
      at: dragged.current?.id === one.id ? dragged.current.at : [one.x, one.y],
    }));

  /** @param {string} id @param {Partial<Placed>} changes */
  const put = (id, changes) =>
    editSite((description) => {
      const own = floorIn(description, floor);
      for (const other of description.floors.filter((one) => one !== own))
        other.transmitters = other.transmitters?.filter((one) => one.id !== id);
      const old = own.transmitters?.find((one) => one.id === id);
      if (old) Object.assign(old, changes);
      else if (changes.x == null) throw new Refusal("someone else has just removed it");
      else own.transmitters = [...(own.transmitters ?? []), { id, x: 0, y: 0, ...changes }];
    });

  /** @param {string} id @param {string} [name] */
  function place(id, name) {
    if (floor.schematic) throw new Refusal("this floor has no coordinates; upload a plan first");
    const hints = [`Tap where ${name || id} is`];
    tool.start({ hints, taps: 1, onDone: ([[x, y]]) => put(id, { x, y, name: name || null }) });
  }

  const nameInput = (/** @type {string} */ value) =>
    nameField("Name", "name", {
      defaultValue: value,
      required: false,
      placeholder: "Over the reception",
    });

  const addByAddress = () =>
    ask(
      "Place a receiver or access point",
      "Place",
      [nameField("Its address or id", "id", { maxlength: 128 }), nameInput("")],
      ({ id, name }) => place(id.trim().toLowerCase(), name.trim()),
    );

  /** @param {string} id */
  function edit(id) {
    const [radio, own] = [radios.get(id), here.find((one) => one.id === id)];
    const fields = [
      own && nameInput(own.name ?? ""),
      radio?.role === "receiver" && [
        nameField("Its room", "room", {
          defaultValue: radio.room ?? "",
          required: false,
          list: "rooms",
        }),
        suggestions("rooms", floor.roomNames),
        h("small", "Receivers' rooms give tags a room with no survey."),
      ],
    ];
    return ask(id, "Save", fields, async ({ name, room }) => {
      if (own) await put(id, { name: name.trim() || null });
      if (room != null && room !== (radio?.room ?? "")) {
        const isHere = !placed.has(id) && floor.roomNames.some((one) => sameName(one, room));
        const json = { id, room: room.trim() || null, floor: isHere ? floor.name : null };
        await call("PUT", "radios/room", { json });
      }
      await known.reload();
    });
  }

  /** @param {string} id */
  const remove = (id) =>
    editSite((description) => {
      const own = floorIn(description, floor);
      own.transmitters = own.transmitters?.filter((one) => one.id !== id);
    });

  /** A room that is only the receiver's id again is left out. @param {string} id */
  function roomOf(id) {
    const room = radios.get(id)?.room;
    return room && !sameName(room, id) && room;
  }

  /** @param {Placed} one */
  const placedRow = (one) =>
    h(
      "li.item",
      { key: one.id },
      lines(
        one.name ?? one.id,
        joined(one.name && one.id, coordinates(one), roomOf(one.id)),
      ),
      iconButton("pin", `Move ${one.name ?? one.id}`, () => place(one.id, one.name ?? "")),
      iconButton("edit", `Edit ${one.name ?? one.id}`, () => edit(one.id)),
      iconButton("trash", `Remove ${one.name ?? one.id}`, () => remove(one.id)),
    );

  /** @param {Radio} radio */
  function unplacedRow({ id, role, loudest }) {
    const [rssi, x = null, y = null, at = null] = loudest ?? [];
    const heard =
      rssi != null &&
      `${Math.round(rssi)} dBm${x == null ? "" : ` at ${joined(coordinates({ x, y }), whichFloor(at))}`}`;
    return h(
      "li.item",
      { key: id },
      lines(h("span.mono", id), joined(role === "receiver" && "Receiver", roomOf(id), heard)),
      role === "receiver" && iconButton("edit", `Edit ${id}`, () => edit(id)),
      button("Place", () => place(id), { "aria-label": `Place ${id}` }),
    );
  }

  /** @type {MapView} */
  const map = {
    tap(point) {
      const hit = markerAt(viewport.camera, markers(), point);
      return hit && edit(hit.id);
    },
    grab(point) {
      const hit = markerAt(viewport.camera, markers(), point);
      /** @param {Point | null} at */
      function show(at) {
        dragged.current = hit && at ? { id: hit.id, at: toMillimetre(at) } : null;
        viewport.animate();
      }
      function drop() {
        const [x, y] = dragged.current?.at ?? [];
        return hit && put(hit.id, { x, y }).finally(() => show(null));
      }
      return hit ? { move: show, drop, cancel: () => show(null) } : null;
    },
    legend: placement.legend,
    draw(painter) {
      placement.draw(painter);
      const { camera } = painter;
      const inView = markers().filter(({ at }) => camera.sees(camera.toScreen(at)));
      painter.circles(
        inView.map(({ at }) => at),
        7,
        { fill: "map-zone", stroke: "surface", width: 2.5 },
      );
      const written = /** @type {number[][]} */ ([]);
      for (const { id, name, at } of inView.length > MOST_LABELLED ? [] : inView) {
        const [[x, y], half] = [camera.toScreen(at), painter.measure(name ?? id, 11.5, 600) / 2];
        if (written.some(([u, v, w]) => Math.abs(x - u) < half + w + 4 && Math.abs(y - v) < 14))
          continue;
        written.push([x, y, half]);
        painter.write(name ?? id, [x, y - 17], "ink", "map");
      }
    },
  };
  const unplaced = [...radios.values()].filter(({ id }) => !placed.has(id));
  return h(
    Desk,
    { work, tool, map },
    placement.panel,
    section(
      "Receivers and access points",
      h(
        "p.muted",
        "With three or more placed, devices are located with no survey. Drag one to move it.",
      ),
      paged("ul.boxed", here, placedRow, { step: 12, label: "Placed" }),
      button("Place one by its address", addByAddress, { glyph: "plus" }),
    ),
    unplaced.length > 0 &&
      section(
        "Not placed yet",
        searchBox("Search by address", search, setSearch),
        paged(
          "ul.boxed",
          unplaced.filter(({ id }) => matches(search, id)),
          unplacedRow,
          { step: 8 },
        ),
      ),
    visitor.via !== "home-assistant" &&
      section(
        "Levels by HTTP",
        h("p.muted", "Mist and your own systems can post what receivers hear, once they have a token."),
        link("Issue a token", href("access"), "lock"),
      ),
  );
}
