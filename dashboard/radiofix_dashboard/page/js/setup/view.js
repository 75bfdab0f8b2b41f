// @ts-check
// Set up: steps beside one map, from a plan to a model.

import { useLoaded } from "../hooks.js";
import { icon } from "../icons.js";
import { href, route } from "../route.js";
import { site } from "../site.js";
import { h } from "../ui.js";
import { DevicesStep } from "./devices.js";
import { useJobs } from "./jobs.js";
import { ModelStep } from "./model.js";
import { PlanStep } from "./plan.js";
import { RadiosStep } from "./radios.js";
import { RoomsStep } from "./rooms.js";
import { SiteStep } from "./site.js";
import { SurveyStep } from "./survey.js";

const STEPS = [
  { name: "plan", title: "Plan", glyph: "map", Step: PlanStep },
  { name: "rooms", title: "Rooms", glyph: "rooms", Step: RoomsStep },
  { name: "radios", title: "Radios", glyph: "signal", Step: RadiosStep },
  { name: "devices", title: "Devices", glyph: "tag", Step: DevicesStep },
  { name: "survey", title: "Survey", glyph: "pin", Step: SurveyStep },
  { name: "model", title: "Model", glyph: "model", Step: ModelStep },
  { name: "site", title: "Site", glyph: "file", Step: SiteStep },
];

export function Setup() {
  const visits = useLoaded("survey/visits", {}, { revisions: ["survey"] });
  const tags = useLoaded("tags", {}, { revisions: ["tags"] });
  const models = useLoaded("models", {}, { revisions: ["models"] });
  const jobs = useJobs();
  const current = STEPS.find(({ name }) => name === route().part) ?? STEPS[0];
  /** @type {Work} */
  const work = {
    visits: visits.data ?? [],
    tags: tags.data ?? {},
    models: models.data?.models ?? [],
    activations: models.data?.activations ?? {},
    jobs,
    tabs: null,
    reload: () => Promise.all([visits, tags, models, jobs].map((one) => one.reload())),
  };
  /** @type {Record<string, unknown>} */
  const done = {
    plan: site.floors.some((floor) => floor.plan),
    rooms: site.floors.some((floor) => floor.roomNames.length),
    radios: site.description.floors.some((floor) => floor.transmitters),
    devices: Object.keys(work.tags).length,
    survey: work.visits.length,
    model: work.models.some(({ active }) => active),
  };
  const tabs = STEPS.map(({ name, title, glyph }) =>
    h(
      "a",
      {
        href: href(`setup/${name}`),
        class: done[name] && "done",
        "aria-current": name === current.name ? "step" : null,
      },
      h("span", icon(done[name] ? "check" : glyph)),
      title,
    ),
  );
  return h(current.Step, { work: { ...work, tabs: h(".steps", tabs) } });
}
