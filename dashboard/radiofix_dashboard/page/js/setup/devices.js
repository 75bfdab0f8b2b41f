// @ts-check
// Enrolling tags, saying what devices are, and forgetting them.

import { call, get } from "../api.js";
import { ask, confirmed, toast } from "../dialogs.js";
import { byName, joined, matches } from "../format.js";
import { useLoaded } from "../hooks.js";
import { chargeText, useIsLow } from "../live/battery.js";
import { fieldsOf, groupNames, groupsOf } from "../live/search.js";
import {
  button,
  field,
  iconButton,
  labelled,
  lines,
  nameField,
  paged,
  searchBox,
  section,
} from "../parts.js";
import { live } from "../stream.js";
import { h, useState } from "../ui.js";
import { Desk } from "./desk.js";
import { changedFields, FieldRows } from "./fields.js";
import { askIfInUse } from "./namesake.js";
import { Phones } from "./phones.js";

const BATTERY_SECONDS = 60;

/** @typedef {{id: string, receiver: string, level: number}} Stranger */

/** @param {string} name */
export const forgetDevice = (name) =>
  confirmed(
    `Forget ${name}?`,
    "Forget",
    "Its history, alerts, groups and enrolment are erased for good. Its survey scans stay, without its name. If it goes on sending scans, it comes back.",
    async () => {
      await call("DELETE", "device", { query: { name } });
      toast(`Forgot ${name}`);
    },
  );

/** @param {{work: Work}} props */
export function DevicesStep({ work }) {
  const [strangers, setStrangers] = useState(/** @type {Stranger[] | null} */ (null));
  const [search, setSearch] = useState("");
  /** @type {Loaded<Groups & Record<string, {stopped?: boolean}>>} */
  const loaded = useLoaded("groups", { stopped: true }, { revisions: ["groups", "tags"] });
  const { data: groups = {}, reload } = loaded;
  /** @type {Loaded<(Charge & {name: string})[]>} It has those that are heard and not located, too. */
  const { data: told = [] } = useLoaded("inventory", {}, { every: BATTERY_SECONDS, revisions: ["groups", "tags"] });
  const [charges, isLow] = [new Map(told.map((one) => [one.name, one])), useIsLow(told, groups)];
  /** @param {string} name */
  const isStopped = (name) => Object.hasOwn(groups, name) && groups[name].stopped;
  /** @param {string} name */
  const idsOf = (name) => (Object.hasOwn(work.tags, name) ? work.tags[name] : []);

  /** @param {string[]} described Its kind, and then its groups. */
  const whatFields = ([kind, ...own]) => [
    labelled(
      "Kind",
      h(
        "select",
        { name: "kind" },
        h("option", { value: "person" }, "A person"),
        h("option", { value: "asset", selected: kind === "asset" }, "An asset, such as a pump"),
      ),
    ),
    field("Groups, with commas between", {
      name: "groups",
      defaultValue: own.join(", "),
      placeholder: groupNames(groups).slice(2, 5).join(", ") || "pumps, ward-3",
      autocapitalize: "none",
    }),
  ];

  /** @param {string} [heard] As a receiver reported it, and so not mistyped. */
  const idField = (heard) =>
    nameField("Address, iBeacon id or irk:", "id", { defaultValue: heard ?? "", maxlength: 128 });

  /** Change addresses, and tell what was done. @param {string} method @param {import("../api.js").Options} options */
  async function change(method, options) {
    toast((await call(method, "tags", options)).text);
    await Promise.all([work.reload(), reload()]);
  }

  /** @param {string} [heard] */
  function enrol(heard) {
    const fields = [
      nameField("Name", "name", { placeholder: "cart-7" }),
      idField(heard),
      whatFields(["person"]),
    ];
    ask("Enrol a tag", "Enrol", fields, async ({ name: typedName, id, kind, groups: typed }) => {
      const name = typedName.trim();
      const what = await askIfInUse(name, "tag", { kind, groups: typed.trim() ? [typed] : [] });
      await change("POST", { json: { name, id, exact: id === heard, ...what } });
      setStrangers((all) => all?.filter((stranger) => stranger.id !== id) ?? null);
    });
  }

  /** @param {string} name */
  const addAddress = (name) =>
    ask(`Add an address to ${name}`, "Add", idField(), ({ id }) =>
      change("POST", { json: { name, id } }),
    );

  /** @param {string} name @param {string} id */
  const removeAddress = (name, id) =>
    confirmed(
      `Remove ${id}?`,
      "Remove",
      `Receivers no longer track this address. ${name} keeps its kind, groups, rules and history.`,
      () => change("DELETE", { query: { name, id } }),
    );

  /** @param {string} name */
  function edit(name) {
    const fields = fieldsOf(groups, name);
    const known = Object.values(groups).flatMap((one) => Object.keys(one.fields ?? {}));
    ask(
      `Edit ${name}`,
      "Save",
      [
        nameField("Name", "to", { defaultValue: name }),
        whatFields(groupsOf(groups, name)),
        h(FieldRows, { fields, known }),
      ],
      async ({ to, kind, groups: typed, ...rest }) => {
        const json = { name, kind, groups: [typed], fields: changedFields(fields, rest) };
        if (to.trim() === name) await call("PUT", "groups", { json });
        else toast(await call("POST", "device/rename", { json: { ...json, to: to.trim() } }));
        await Promise.all([work.reload(), reload()]);
      },
    );
  }

  /** @param {string} name */
  async function stop(name) {
    /** @type {import("./namesake.js").Namesake | null} */
    const device = await get("tags/namesake", { name });
    if (device?.scans && !idsOf(name).length)
      return toast("It is tracked for as long as it scans: stop its agent, or revoke its login");
    const text = device?.scans
      ? "Only its addresses go. It also scans, so it keeps its kind, groups and rules."
      : "Its addresses go, and rules no longer watch it. Its history is kept, until you forget it.";
    const title = `Stop tracking ${device?.scans ? "the tags of " : ""}${name}?`;
    await confirmed(title, "Stop tracking", text, () => change("DELETE", { query: { name } }));
  }

  const askWhom = () =>
    ask(
      "Forget a device by its name",
      "Go on",
      nameField("Name", "name"),
      ({ name }) => void forgetDevice(name.trim()),
    );

  /** @param {string} name */
  const detailOf = (name) => joined(isStopped(name) && "Stopped", groupsOf(groups, name).join(", "));
  /** @param {string} name */
  function batteryOf(name) {
    const charge = charges.get(name) ?? {};
    return chargeText(charge) && `${isLow(name, charge) ? "Low battery" : "Battery"} ${chargeText(charge)}`;
  }
  /** @param {string} name */
  const deviceRow = (name) =>
    h(
      "li",
      { key: name },
      h(
        ".item",
        lines(h("b", name), [
          detailOf(name),
          h("div", { class: isLow(name, charges.get(name) ?? {}) && "warn toned" }, batteryOf(name)),
        ]),
        !isStopped(name) && [
          iconButton("edit", `Edit ${name}`, () => edit(name)),
          iconButton("plus", `Add an address to ${name}`, () => addAddress(name)),
          iconButton("cross", `Stop tracking ${name}`, () => stop(name)),
        ],
        iconButton("trash", `Forget ${name}`, () => forgetDevice(name)),
      ),
      idsOf(name).map((id) =>
        h(
          ".item",
          { key: id },
          h("small.mono.grow", id),
          iconButton("minus", `Remove ${id}`, () => removeAddress(name, id)),
        ),
      ),
    );

  /** @param {Stranger} stranger */
  const strangerRow = ({ id, receiver, level }) =>
    h(
      "li.item",
      { key: id },
      lines(h("span.mono", id), `${Math.round(level)} dBm at ${receiver}`),
      button("Enrol", () => enrol(id)),
    );

  const names = [
    ...new Set([...Object.keys(groups), ...Object.keys(work.tags), ...live.devices.keys(), ...charges.keys()]),
  ];
  /** @param {string} name */
  const textOf = (name) => joined(name, detailOf(name), batteryOf(name), idsOf(name), fieldsOf(groups, name));
  const listed = names.filter((name) => matches(search, textOf(name))).sort(byName);
  return h(
    Desk,
    { work },
    section(
      "Enrol a tag",
      h(
        "p.muted",
        "Fixed receivers track only the tags that you enrol. Hold one against a receiver, and it heads the list. Devices that scan need no enrolment.",
      ),
      h(
        ".row",
        button("Look for tags", async () => setStrangers(await call("POST", "tags/discover")), {
          glyph: "signal",
          class: "primary grow",
        }),
        button("Type an address", () => enrol(), { class: "grow" }),
      ),
      strangers?.length === 0 &&
        h("p.note.warn", "No receiver heard anything new. Health shows whether they are running."),
      paged("ul.boxed", strangers ?? [], strangerRow),
    ),
    h(Phones, {}),
    section(
      "Devices",
      names.length > 0 && searchBox("Search devices", search, setSearch),
      paged("ul.boxed", listed, deviceRow, { step: 20, label: "Devices" }),
      button("Forget one that is not listed", () => void askWhom(), { glyph: "trash" }),
    ),
  );
}
