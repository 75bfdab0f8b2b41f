// @ts-check
// Listing and editing the rules.

import { call, checkSize, get, isEditor, Refusal, url } from "../api.js";
import { ask, confirmed, toast } from "../dialogs.js";
import { sentence } from "../format.js";
import { useLoaded } from "../hooks.js";
import { groupNames } from "../live/search.js";
import {
  button,
  card,
  checkbox,
  empty,
  field,
  fileButton,
  iconButton,
  labelled,
  lines,
  link,
  nameField,
  numberField,
  paged,
  pending,
  select,
  suggestions,
} from "../parts.js";
import { site, zoneNames } from "../site.js";
import { live } from "../stream.js";
import { h, useState } from "../ui.js";

const DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];
const MAX_MEGABYTES = 2;
/** @type {Choice<string>[]} */
const CONDITIONS = [
  ["leaves", "A device leaves a room or zone"],
  ["inside", "A device is in a room or zone"],
  ["crowd", "Too many are in a room or zone"],
  ["silent", "A device is silent"],
  ["battery", "A battery is low"],
];

/**
 * @typedef {object} Rule
 * @property {string} name
 * @property {string} when
 * @property {string | null} group
 * @property {string | null} device
 * @property {string | null} zone
 * @property {string | null} floor
 * @property {number | null} more_than
 * @property {number} [below]
 * @property {number} [below_volts]
 * @property {number} minutes
 * @property {{days: string[], start: string, end: string} | null} hours
 */

export function Rules() {
  /** @type {Loaded<{rule: Rule, text: string, doubt: string | null}[]>} */
  const loaded = useLoaded(
    "rules",
    {},
    { revisions: ["rules", "site", "models", "groups", "tags"] },
  );

  /** @param {Rule} [rule] */
  async function edit(rule) {
    /** @type {[Groups, Setting[]]} */
    const [groups, settings] = await Promise.all([get("groups"), get("settings")]);
    const known = settings.find(({ name }) => name === "time-zone")?.value;
    const timeZone = known || Intl.DateTimeFormat().resolvedOptions().timeZone;
    const fields = h(RuleFields, { rule, groups: groupNames(groups), timeZone, isNew: !known });
    ask(rule ? `Edit ${rule.name}` : "Add a rule", "Save", fields, async (typed) => {
      const query = { replacing: rule?.name, time_zone: timeZone };
      await call("POST", "rules", { json: ruleOf(typed), query });
      await loaded.reload();
    });
  }

  /** @param {string} name */
  const remove = (name) =>
    confirmed(`Remove ${name}?`, "Remove", "Its open alerts clear.", async () => {
      await call("DELETE", "rules", { query: { name } });
      await loaded.reload();
    });

  /** @param {File} file */
  async function importRules(file) {
    checkSize(file, MAX_MEGABYTES);
    await call("PUT", "rules/file", { file });
    toast("The rules are imported");
    await loaded.reload();
  }

  const list = paged("ul.ruled", loaded.data ?? [], ({ rule, text, doubt }) =>
    h(
      "li.item",
      { key: rule.name },
      lines(h("b", rule.name), [
        rule.device && text.startsWith(rule.device) ? text : sentence(text), // a name keeps its case
        doubt && h("span.warn.toned", `. It cannot fire: ${doubt}`),
      ]),
      isEditor() && [
        iconButton("edit", `Edit ${rule.name}`, () => edit(rule)),
        iconButton("trash", `Remove ${rule.name}`, () => remove(rule.name)),
      ],
    ),
  );
  const none = empty(
    "bell",
    "No rules yet",
    "Such as “a pump leaves Ward 3”, or “a tag is silent for a day”.",
  );
  return card("Rules", [
    loaded.data ? list || none : pending(loaded),
    h(
      ".section.row.wrap",
      isEditor() && button("Add a rule", () => edit(), { glyph: "plus", class: "primary" }),
      isEditor() && fileButton("Import", ".json,application/json", importRules),
      link("Export", url("rules/file"), "download", { download: "" }),
    ),
  ]);
}

/** @param {{rule?: Rule, groups: string[], timeZone: string, isNew: boolean}} props */
function RuleFields({ rule, groups, timeZone, isNew }) {
  const [when, setWhen] = useState(rule?.when ?? "leaves");
  const [timed, setTimed] = useState(Boolean(rule?.hours));
  const { days = DAYS, start = "18:00", end = "07:00" } = rule?.hours ?? {};
  /** @param {string} label @param {"group" | "device" | "zone" | "floor"} name @param {Iterable<string>} values */
  const text = (label, name, values) => [
    nameField(label, name, {
      defaultValue: rule?.[name] ?? "",
      required: name === "zone",
      placeholder: name === "zone" ? "" : "Any",
      list: `rule-${name}`,
    }),
    suggestions(`rule-${name}`, values),
  ];
  /** @param {string} label @param {string} name @param {string} value */
  const time = (label, name, value) =>
    field(label, {
      name,
      type: "time",
      required: true,
      defaultValue: value.replace("24:00", "00:00"),
    });
  const level = { min: 0, required: false, key: null };
  const floors = site.floors.flatMap(({ name }) => name ?? []);
  return [
    nameField("Name", "name", { defaultValue: rule?.name ?? "", placeholder: "pump-out" }),
    labelled("When", select(CONDITIONS, when, setWhen)),
    h("input", { type: "hidden", name: "when", value: when }),
    h(
      ".row",
      text("Group or kind", "group", groups),
      (when !== "crowd" || rule?.device) && text("Device", "device", live.devices.keys()),
    ),
    when === "battery" && [
      h(
        ".row",
        numberField("Below, in per cent", "below", rule?.when === when ? (rule.below ?? "") : 20, {
          ...level,
          max: 100,
        }),
        numberField("Or below, in volts", "below_volts", rule?.below_volts ?? "", level),
      ),
      h("small", "Give either or both: some tags tell only their voltage."),
    ],
    !["silent", "battery"].includes(when) &&
      h(
        ".row",
        text("Room or zone", "zone", site.floors.flatMap(zoneNames)),
        (floors.length > 1 || rule?.floor) && text("Floor", "floor", floors),
      ),
    h(
      ".row",
      when === "crowd" &&
        numberField("More than", "more_than", rule?.more_than ?? 12, { min: 0, step: 1 }),
      numberField("For at least, in minutes", "minutes", rule?.minutes ?? 0, {
        min: +(when === "silent"),
      }),
    ),
    checkbox("Only at certain hours", { checked: timed, onchange: () => setTimed(!timed) }),
    timed && [
      h(".row", time("From", "start", start), time("Until", "end", end)),
      h(
        ".row.wrap",
        DAYS.map((day) =>
          checkbox(sentence(day), { name: day, defaultChecked: days.includes(day) }),
        ),
      ),
      h("small", `In the time zone ${timeZone}${isNew ? ", which becomes the site's" : ""}.`),
    ],
  ];
}

/** @param {Fields} typed */
function ruleOf(typed) {
  const { start, end } = typed;
  const given = ["name", "when", "group", "device", "zone", "floor", "more_than", "minutes"];
  if (typed.when === "battery") {
    if (!(+typed.below || +typed.below_volts)) throw new Refusal("give a level above 0, in per cent or in volts");
    given.push("below", "below_volts");
  }
  const hours = start && {
    days: DAYS.filter((day) => typed[day]),
    start,
    end: end === "00:00" ? "24:00" : end,
  };
  return { ...Object.fromEntries(given.map((name) => [name, typed[name]?.trim() || null])), hours };
}
