// @ts-check
// Importing a survey file: what was understood, where it lies on the plan, and how to read it.

import { call, checkSize } from "../api.js";
import { toast } from "../dialogs.js";
import { count, floorLabel, KINDS, percent, sentence } from "../format.js";
import { contains, planCorners } from "../map/geometry.js";
import { viewport } from "../map/viewport.js";
import {
  asChoices,
  button,
  checkbox,
  field,
  fileButton,
  labelled,
  section,
  select,
} from "../parts.js";
import { currentFloor, floorOf, showFloor, site } from "../site.js";
import { h, useRef, useState } from "../ui.js";
import { Imports, sketch } from "./survey-imports.js";

const MAX_MEGABYTES = 100;
const FILES = ".csv,.tsv,.txt,.gz,.xlsx,.json,.jsons";
const ROLES = [
  "x",
  "y",
  "floor",
  "room",
  "time",
  "device",
  "scan",
  "transmitter",
  "receiver",
  "rssi",
];
/** @type {Record<string, [string, Choice<string | undefined>[]]>} */
const OPTIONS = {
  rssi: [
    "Positive levels are",
    [
      [undefined, "dBm"],
      ["unsigned", "dBm with no minus"],
      ["percent", "Percent"],
    ],
  ],
  decimal: [
    "Decimal mark",
    [
      [undefined, "Automatic"],
      ["point", "Point"],
      ["comma", "Comma"],
    ],
  ],
  time_format: [
    "Dates",
    [
      [undefined, "Automatic"],
      ["day-first", "Day first"],
      ["month-first", "Month first"],
      ["seconds", "Seconds"],
      ["days", "Days"],
    ],
  ],
};

/**
 * @typedef {{error: string | null, columns: string[], notes: string[], floors: string[], places: [number, number, string][]}} Preview
 * @typedef {{file: File, reading: Record<string, any>, floors: Record<string, string | undefined>, preview?: Preview, busy: boolean}} Draft
 */

/**
 * `label` is the survey's name for the current floor.
 * @param {Work} work @param {FloorName} label
 */
export function useSurveyFile(work, label) {
  const [draft, setDraft] = useState(/** @type {Draft | null} */ (null));
  const latest = useRef(0);

  /** @param {Draft} next */
  async function read(next) {
    const own = ++latest.current;
    setDraft({ ...next, busy: true });
    /** @type {Preview} */
    const preview = await call("POST", "survey/file/preview", {
      file: next.file,
      query: { reading: JSON.stringify(next.reading) },
    }).catch((error) => ({
      error: error.message,
      columns: next.preview?.columns ?? [],
      notes: [],
      floors: [],
      places: [],
    }));
    if (own !== latest.current) return;
    setDraft({
      ...next,
      preview,
      floors: { ...likelyFloors(preview.floors, label), ...next.floors },
      busy: false,
    });
    viewport.fit();
  }

  /** @param {File} file */
  async function open(file) {
    checkSize(file, MAX_MEGABYTES);
    await read({ file, reading: {}, floors: {}, busy: true });
  }

  function close() {
    latest.current += 1;
    setDraft(null);
  }

  if (!draft) {
    const advice = h(
      "p.muted",
      "Drop a CSV or xlsx here. You see what was understood before anything is stored.",
    );
    return {
      active: false,
      open,
      panel: section(
        "From a file",
        advice,
        fileButton("Choose a survey file", FILES, open),
        h(Imports, { work }),
      ),
    };
  }
  const { file, reading, floors, preview, busy } = draft;
  const floor = currentFloor();
  const isBlank = !site.floors[0].name && !floor.box;
  /** The site's floor for one of the file's. A blank site shows the first. @param {string} name */
  const shownOn = (name) =>
    isBlank && name === preview?.floors[0] ? floor : floorOf(floors[name] ?? (name || null));
  /** @param {(name: string) => boolean} isWanted */
  const pointsOf = (isWanted) =>
    (preview?.places ?? []).filter(([, , at]) => isWanted(at)).map(([x, y]) => [x, y]);
  const points = pointsOf((name) => shownOn(name) === floor);
  const sheet = floor.plan && floor.image && planCorners(floor.plan, floor.image);
  const off = sheet ? points.filter((point) => !contains([[...sheet, sheet[0]]], point)).length : 0;
  /** @param {object} changes */
  const change = (changes) => read({ ...draft, reading: { ...reading, ...changes } });

  async function importFile() {
    const query = { reading: JSON.stringify({ ...reading, floors }), name: file.name };
    const stored = await call("POST", "survey/file", { file, query });
    const doubles = stored.scans - stored.new;
    toast(
      `Stored ${count(stored.new, "scan")}${doubles ? `; ${doubles.toLocaleString()} were there already` : ""}`,
    );
    close();
    await work.reload();
  }

  /** @param {string} name */
  function floorChoice(name) {
    const known = site.floors.flatMap((one) => (one.name && one.name !== name ? [one.name] : []));
    /** @param {string | undefined} to */
    function match(to) {
      setDraft(draft && { ...draft, floors: { ...floors, [name]: to } });
      showFloor(to ?? name);
    }
    const choices = known.map(
      (one) => /** @type {Choice<string | undefined>} */ ([one, floorLabel(one)]),
    );
    if (name) choices.unshift([undefined, `${floorLabel(name)}, as it is`]);
    const unnamed = preview?.floors.length === 1 ? "Its scans" : "Its scans with no floor";
    return [
      known.length > 0 &&
        labelled(
          name ? `The file's floor ${name} is` : `${unnamed} are on`,
          select(choices, floors[name], match),
        ),
      !shownOn(name) &&
        sketch(
          name,
          pointsOf((at) => at === name),
        ),
    ];
  }

  const panel = [
    section(
      file.name,
      busy && h("p.muted", { role: "status" }, "Reading…"),
      preview?.error && h("p.note.bad", { role: "alert" }, sentence(preview.error)),
      preview?.notes.map((note, at) => h(at ? "small" : "p.note.good", note)),
      off > 0 &&
        h(
          "p.note.warn",
          `${percent(off / points.length)} of its places on this floor lie off the plan. Check the plan's scale and origin.`,
        ),
      preview?.floors.map(floorChoice),
      labelled(
        "It is a survey of",
        select(Object.entries(KINDS), reading.kind ?? "scan", (kind) => change({ kind })),
      ),
      h(
        ".row",
        button("Import", importFile, {
          class: "primary grow",
          disabled: busy || !preview || Boolean(preview.error),
        }),
        button("Cancel", close),
      ),
    ),
    howToRead(reading, preview, change),
  ];
  /** @type {MapView} */
  const map = {
    draw: (painter) =>
      painter.circles(points, points.length > 2000 ? 2 : 4, { fill: "accent", alpha: 0.7 }),
    extent: points,
    ground: draft,
    legend: h(
      "span",
      h("span.dot", { vars: { tone: "var(--accent)" } }),
      `${count(points.length, "place")} of the file on this floor`,
    ),
  };
  return { active: true, open, panel, map };
}

/**
 * Scans with no floor are probably of the floor that is shown, and so is a file's only floor if the site lacks it.
 * @param {string[]} names @param {FloorName} label @returns {Fields}
 */
function likelyFloors(names, label) {
  const [name] = names;
  const named = currentFloor().name == null ? site.floors.find((one) => one.name)?.name : label;
  if (name === "") return named ? { "": named } : {};
  const isLone = names.length === 1 && !floorOf(name);
  return isLone && label && currentFloor().described ? { [name]: label } : {};
}

/** @param {Draft["reading"]} reading @param {Preview | undefined} preview @param {(changes: object) => unknown} change */
function howToRead(reading, preview, change) {
  /** @type {Choice<string | undefined>[]} */
  const columns = [
    [undefined, "Automatic"],
    ...asChoices((preview?.columns ?? []).filter(Boolean)),
  ];
  /** @param {string} label @param {string} name @param {(text: string) => unknown} value */
  const text = (label, name, value) =>
    field(label, {
      onchange: (event) => change({ [name]: value(event.currentTarget.value.trim()) }),
    });
  const roles = ROLES.map((role) =>
    labelled(
      `Column for ${role}`,
      select(columns, reading.columns?.[role], (name) =>
        change({ columns: { ...reading.columns, [role]: name } }),
      ),
    ),
  );
  const options = Object.entries(OPTIONS).map(([name, [label, choices]]) =>
    labelled(
      label,
      select(choices, reading[name], (value) => change({ [name]: value })),
    ),
  );
  return h(
    "details.section",
    { open: Boolean(preview?.error) || Object.keys(reading).some((name) => name !== "kind") },
    h("summary", "How to read it"),
    h(
      ".pairs",
      roles,
      options,
      text("Sheet", "sheet", (typed) => typed || undefined),
      text("Columns to ignore, with commas", "ignore", (typed) =>
        typed
          .split(",")
          .map((one) => one.trim())
          .filter(Boolean),
      ),
      text("Level that means not heard", "not_heard", (typed) => typed || undefined),
    ),
    checkbox("No row names the columns", {
      onchange: (event) => change({ no_header: event.currentTarget.checked }),
    }),
  );
}
