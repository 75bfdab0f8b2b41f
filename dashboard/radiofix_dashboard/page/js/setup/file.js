// The site as one file, and where it lies on Earth.

import { call, Refusal, url } from "../api.js";
import { confirmed, toast } from "../dialogs.js";
import { h } from "../dom.js";
import { button, field, fileButton, form, link, section } from "../parts.js";
import { editSite, loadSite, site } from "../site.js";

const MAX_MEGABYTES = 100;

export function fileStep(desk) {
  async function importSite(file) {
    if (file.size > MAX_MEGABYTES * 2 ** 20)
      throw new Refusal(`a site file may have at most ${MAX_MEGABYTES} MB`);
    const warning = "Its floors, plans, rooms, zones and walls take the place of the present ones.";
    if (
      site.description.floors.length &&
      !(await confirmed(`Import ${file.name}?`, "Import", warning))
    )
      return;
    await call("PUT", "site/file", { file });
    await loadSite();
    desk.map.fit();
    toast("The site is imported");
  }

  async function placeOnEarth(earth) {
    await editSite((description) => (description.earth = earth));
    toast(
      earth
        ? "Locations now carry a latitude and longitude"
        : "Locations no longer carry a latitude and longitude",
    );
  }

  return {
    done: () => false,
    panel() {
      const { earth } = site.description;
      const number = (label, name, fallback) =>
        field(label, {
          name,
          type: "number",
          step: "any",
          required: true,
          value: earth?.[name] ?? fallback,
        });
      return [
        section(
          "Site file",
          h("p.muted", "One file holds the floors, plans, rooms, zones and walls."),
          h(
            ".row",
            link("Export", url("site/file"), "download", { download: "site.json", class: "grow" }),
            fileButton("Import", ".json,application/json", importSite, { class: "grow" }),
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
      ];
    },
  };
}
