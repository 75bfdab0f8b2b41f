// Enrolling the tags that fixed receivers may track.

import { call } from "../api.js";
import { ask, confirmed, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { button, field, iconButton, lines, section } from "../parts.js";

export function tagsStep(desk) {
  let strangers = null;
  let listening = false;

  async function enrol(id) {
    const json = await ask(
      "Enrol a tag",
      "Enrol",
      field("Name", {
        name: "name",
        required: true,
        maxlength: 64,
        placeholder: "cart-7",
        autocapitalize: "none",
      }),
      field("Address, iBeacon id or irk:", {
        name: "id",
        value: id,
        required: true,
        autocomplete: "off",
        autocapitalize: "none",
      }),
    );
    if (!json) return;
    const exact = json.id === id; // as a receiver reported it, so not mistyped
    await call("POST", "tags", { json: { ...json, name: json.name.trim(), exact } });
    strangers &&= strangers.filter((stranger) => stranger.id !== json.id);
    toast(`${json.name} is enrolled`);
    await desk.reload();
  }

  async function discover() {
    listening = true;
    desk.draw();
    try {
      strangers = await call("POST", "tags/discover");
    } finally {
      listening = false;
      desk.draw();
    }
  }

  async function remove(name) {
    if (
      !(await confirmed(
        `Stop tracking ${name}?`,
        "Stop tracking",
        "Its history is kept until you run radiofix forget.",
      ))
    )
      return;
    await call("DELETE", "tags", { query: { name } });
    await desk.reload();
  }

  const strangerRow = ({ id, receiver, level }) =>
    h(
      "li.item",
      { key: id },
      lines(h("span.mono", id), `${Math.round(level)} dBm at ${receiver}`),
      button("Enrol", () => enrol(id)),
    );

  const tagRow = ([name, ids]) =>
    h(
      "li.item",
      { key: name },
      lines(h("b", name), ids.join(", ")),
      iconButton("trash", `Remove ${name}`, () => remove(name)),
    );

  return {
    done: () => Object.keys(desk.tags).length > 0,
    panel() {
      const tags = Object.entries(desk.tags);
      return [
        section(
          "Enrol a tag",
          h(
            "p.muted",
            "Fixed receivers track only the tags that you enrol. Hold one against a receiver, and it heads the list. Devices that run an agent need no enrolment.",
          ),
          h(
            ".row",
            button(listening ? "Listening…" : "Look for tags", discover, {
              glyph: "signal",
              class: "primary grow",
              disabled: listening,
            }),
            button("Type an address", () => enrol(), { class: "grow" }),
          ),
          strangers?.length === 0 &&
            h(
              "p.note.warn",
              "No receiver heard anything new. Health shows whether they are running.",
            ),
          strangers?.length > 0 && h("ul.boxed", strangers.map(strangerRow)),
        ),
        tags.length > 0 && section("Enrolled", h("ul.boxed", tags.map(tagRow))),
      ];
    },
  };
}
