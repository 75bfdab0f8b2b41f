// @ts-check
// The site as one file, where it lies on Earth, and its settings.

import { call, checkSize, url } from "../api.js";
import { confirmed, toast } from "../dialogs.js";
import { viewport } from "../map/viewport.js";
import { button, fileButton, form, link, numberField, section } from "../parts.js";
import { loadSite, site } from "../site.js";
import { h } from "../ui.js";
import { Desk } from "./desk.js";
import { DrawingDoubts } from "./doubts.js";
import { editSite } from "./edits.js";
import { Settings } from "./settings.js";

const MAX_MEGABYTES = 100;

/** A zip archive or GeoJSON, whatever its name ends in. @param {File} file */
async function isMap(file) {
  const text = await file.text();
  return text.startsWith("PK") || /"type"\s*:\s*"Feature(Collection)?"/.test(text);
}

/** @param {File} file */
async function importSite(file) {
  checkSize(file, MAX_MEGABYTES);
  async function replace() {
    await call("PUT", "site/file", { file });
    await loadSite();
    viewport.fit();
    toast("The site is imported");
  }
  const warning = (await isMap(file))
    ? "Its rooms and zones are added, and replace those of the same name on their floor. All else stays."
    : "Its floors, plans, rooms, zones and walls take the place of the present ones.";
  await (site.description.floors.length
    ? confirmed(`Import ${file.name}?`, "Import", warning, replace)
    : replace());
}

/** @param {Fields | null} earth */
async function placeOnEarth(earth) {
  await editSite((description) => Object.assign(description, { earth }));
  toast(`Locations ${earth ? "now" : "no longer"} carry a latitude and longitude`);
}

/** @param {{work: Work}} props */
export function SiteStep({ work }) {
  const { earth } = site.description;
  /** @param {string} label @param {string} name @param {number | string} [fallback] */
  const number = (label, name, fallback = "") =>
    numberField(label, name, earth?.[name] ?? fallback);
  return h(
    Desk,
    { work, onFile: importSite },
    section(
      "Site file",
      h("p.muted", "One file holds the floors, plans, rooms, zones, walls and receivers' rooms."),
      h("p.muted", "Import also adds the rooms of a GeoJSON file or an IMDF archive."),
      h(DrawingDoubts, {}),
      h(
        ".row",
        link("Export", url("site/file"), "download", { download: "site.json", class: "grow" }),
        link("GeoJSON", url("site/rooms.geojson"), "download", { download: "rooms.geojson", class: "grow" }),
        fileButton("Import", ".json,.geojson,.zip,.imdf,application/json", importSite, { class: "grow" }),
      ),
    ),
    section(
      "Place on Earth",
      h(
        "p.muted",
        "Give the latitude and longitude of one point of the site, and locations and exports carry them too.",
      ),
      form(
        placeOnEarth,
        h(".row", number("Latitude", "lat"), number("Longitude", "lon")),
        h(
          ".row",
          number("At x", "x", 0),
          number("At y", "y", 0),
          number("Bearing of up, °", "bearing", 0),
        ),
        h(
          ".row",
          h("button.button.grow", "Save"),
          earth && button("Clear", () => placeOnEarth(null)),
        ),
      ),
    ),
    h(Settings, {}),
  );
}
