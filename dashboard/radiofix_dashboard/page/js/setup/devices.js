// @ts-check
// Enrolling tags, saying what devices are, and forgetting them.

import { call } from "../api.js";
import { ask, confirmed, toast } from "../dialogs.js";
import { byName, joined, matches } from "../format.js";
import { useLoaded } from "../hooks.js";
import { groupNames, groupsOf } from "../live/search.js";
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
import { Phones } from "./phones.js";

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
  /** @type {Loaded<Groups>} */
  const { data: groups = {}, reload } = useLoaded("groups", {}, { revisions: ["groups", "tags"] });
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
  function enrol(heard) {
    const fields = [
      nameField("Name", "name", { placeholder: "cart-7" }),
      nameField("Address, iBeacon id or irk:", "id", { defaultValue: heard ?? "", maxlength: 128 }),
      whatFields(["person"]),
    ];
    ask("Enrol a tag", "Enrol", fields, async ({ name, id, kind, groups: typed }) => {
      const isKnown = Object.hasOwn(groups, name.trim()); // another address leaves the rest as it is
      const what = {
        kind: isKnown && kind === "person" ? null : kind,
        groups: typed.trim() ? [typed] : null,
      };
      await call("POST", "tags", { json: { name: name.trim(), id, exact: id === heard, ...what } });
      setStrangers((all) => all?.filter((stranger) => stranger.id !== id) ?? null);
      toast(`Enrolled ${name}`);
      await work.reload();
    });
  }

  /** @param {string} name */
  const edit = (name) =>
    ask(
      `Edit ${name}`,
      "Save",
      whatFields(groupsOf(groups, name)),
      async ({ kind, groups: typed }) => {
        await call("PUT", "groups", { json: { name, kind, groups: [typed] } });
        await reload();
      },
    );

  /** @param {string} name */
  const remove = (name) =>
    confirmed(
      `Stop tracking ${name}?`,
      "Stop tracking",
      "Its history is kept, until you forget it.",
      async () => {
        await call("DELETE", "tags", { query: { name } });
        await work.reload();
      },
    );

  const askWhom = () =>
    ask(
      "Forget a device by its name",
      "Go on",
      nameField("Name", "name"),
      ({ name }) => void forgetDevice(name.trim()),
    );

  /** @param {string} name */
  const detailOf = (name) => joined(groupsOf(groups, name).join(", "), ...idsOf(name));
  /** @param {string} name */
  const deviceRow = (name) =>
    h(
      "li.item",
      { key: name },
      lines(h("b", name), detailOf(name)),
      iconButton("edit", `Edit ${name}`, () => edit(name)),
      idsOf(name).length > 0 && iconButton("cross", `Stop tracking ${name}`, () => remove(name)),
      iconButton("trash", `Forget ${name}`, () => forgetDevice(name)),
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
    ...new Set([...Object.keys(groups), ...Object.keys(work.tags), ...live.devices.keys()]),
  ];
  const listed = names.filter((name) => matches(search, `${name} ${detailOf(name)}`)).sort(byName);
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
      "Kinds and groups",
      names.length > 0 && searchBox("Search devices", search, setSearch),
      paged("ul.boxed", listed, deviceRow, { step: 20, label: "Devices" }),
      button("Forget one that is not listed", () => void askWhom(), { glyph: "trash" }),
    ),
  );
}
