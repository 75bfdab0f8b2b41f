// @ts-check
// Adding, renaming, ordering and removing floors, and matching them with a survey's.

import { ask, confirmed, toast } from "../dialogs.js";
import { floorLabel, sameName } from "../format.js";
import {
  asChoices,
  button,
  iconButton,
  labelled,
  lines,
  nameField,
  section,
  select,
} from "../parts.js";
import { navigate } from "../route.js";
import { currentFloor, site } from "../site.js";
import { h } from "../ui.js";
import { editSite, floorIn, RENAMED_EVERYWHERE, rename } from "./edits.js";

/** @param {Work} work */
export function floorsSection(work) {
  const current = currentFloor();
  const surveyed = new Set([
    ...work.visits.map(({ floor }) => floor),
    ...site.floors.map((floor) => floor.surveyed?.name),
  ]);
  const drawn = site.description.floors.map(({ name }) => name);
  const unmatched = [...surveyed].flatMap((name) => (name && !drawn.includes(name) ? [name] : []));
  const named = site.floors.filter(({ name }) => name != null);

  /** @param {string} floor @param {string} to */
  async function renameTo(floor, to) {
    await rename({ floor, to, matched: [...surveyed].some((name) => name && sameName(name, to)) });
    const stored = site.description.floors.find(({ name }) => !drawn.includes(name)); // perhaps respelt
    if (floor === current.name) navigate({ floor: stored?.name ?? to });
    await work.reload();
  }

  const add = () =>
    ask("Add a floor", "Add", nameField("Name", "name", { placeholder: "2" }), async ({ name }) => {
      await editSite(({ floors }) =>
        floors.push({ name, rooms: [], zones: [], walls: [], walkable: [] }),
      );
      navigate({ floor: site.description.floors.at(-1)?.name });
    });

  /** @param {Floor} floor @param {number} index */
  function row(floor, index) {
    const name = /** @type {string} */ (floor.name);
    const label = floorLabel(name);
    const askName = () =>
      ask(
        `Rename ${label}`,
        "Save",
        [nameField("Name", "to", { defaultValue: name }), h("small", RENAMED_EVERYWHERE)],
        ({ to }) => renameTo(name, to.trim()),
      );
    /** @param {number} by */
    const move = (by) => () =>
      editSite((description) => {
        const own = named.map((one) => floorIn(description, one));
        const others = description.floors.filter((one) => !own.includes(one));
        description.floors = [
          ...own.with(index, own[index + by]).with(index + by, own[index]),
          ...others,
        ];
      });
    const remove = () =>
      confirmed(
        `Remove ${label}?`,
        "Remove",
        "Its plan and all that is drawn on it are deleted. Its survey is kept.",
        async () => {
          await editSite((all) => all.floors.splice(all.floors.indexOf(floorIn(all, floor)), 1));
          if (floor === current) navigate({ floor: null });
        },
      );
    const has = [floor.plan && "a plan", surveyed.has(name) && "a survey"]
      .filter(Boolean)
      .join(" and ");
    return h(
      "li.item",
      { key: name, class: floor === current && "chosen" },
      lines(label, has && `With ${has}`),
      iconButton("up", `Move ${label} up`, move(1), { disabled: index === named.length - 1 }),
      iconButton("down", `Move ${label} down`, move(-1), { disabled: index === 0 }),
      iconButton("edit", `Rename ${label}`, askName),
      iconButton("trash", `Remove ${label}`, remove, { disabled: !floor.described }),
    );
  }

  /** @param {string} to */
  async function match(to) {
    await renameTo(/** @type {string} */ (current.name), to);
    toast(`This plan is now the survey's ${floorLabel(to)}`);
  }

  const canMatch =
    current.described && !current.surveyed && !surveyed.has(current.name) && unmatched.length > 0;
  return section(
    "Floors",
    h(
      "p.muted",
      "The top floor is first. Give them all the same origin, such as a stairwell, so that they line up.",
    ),
    named.length > 0 && h("ul.boxed", named.map(row).reverse()),
    canMatch &&
      labelled(
        `In the survey, ${floorLabel(current.name)} is`,
        select([["", "Not surveyed yet"], ...asChoices(unmatched)], "", (to) => to && match(to)),
      ),
    button("Add a floor", add, { glyph: "plus" }),
  );
}
