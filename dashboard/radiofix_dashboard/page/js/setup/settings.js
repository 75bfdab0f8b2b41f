// @ts-check
// The site's settings, as `radiofix settings` has them.

import { call } from "../api.js";
import { ask, toast } from "../dialogs.js";
import { useLoaded } from "../hooks.js";
import { field, iconButton, lines, pending, section, suggestions } from "../parts.js";
import { h } from "../ui.js";

/** @type {Record<string, () => string[]>} */
const VALUES = {
  "time-zone": () => [
    Intl.DateTimeFormat().resolvedOptions().timeZone,
    ...Intl.supportedValuesOf("timeZone"),
  ],
  relearn: () => ["on", "report", "off"],
  "home-assistant": () => ["on", "off"],
  tracker: () => ["bayes", "mean"],
};

export function Settings() {
  /** @type {Loaded<Setting[]>} */
  const loaded = useLoaded("settings", {}, { revisions: ["settings"] });

  /** @param {Setting} setting */
  function edit({ name, value, meaning }) {
    const fields = [
      h("p.muted", `${meaning}.`),
      field("Value, or nothing for the default", {
        name: "value",
        defaultValue: value,
        list: "values",
        autocomplete: "off",
      }),
      suggestions("values", VALUES[name]?.() ?? []),
      name === "web-origins" &&
        h("p.muted", "Such as https://intranet.example.org, with spaces between several."),
      name === "history-days" &&
        h("p.note.warn", "Lowering it deletes the history that is older, for good."),
    ];
    return ask(name, "Save", fields, async (typed) => {
      await call("PATCH", "settings", { json: { [name]: typed.value.trim() || null } });
      await loaded.reload();
      toast("Workers follow within a second");
    });
  }

  /** @param {Setting} setting */
  const row = (setting) =>
    h(
      "li.item",
      { key: setting.name },
      lines([`${setting.name}: `, h("b", setting.value || "not set")], setting.meaning),
      !setting.fixed && iconButton("edit", `Change ${setting.name}`, () => edit(setting)),
    );

  return section("Settings", loaded.data ? h("ul.boxed", loaded.data.map(row)) : pending(loaded));
}
