// Set up: steps beside one map, from a plan to a model.
//
// A step takes the desk and returns {panel, done}, and perhaps {load, draw, tap, hint,
// progress, legend}.

import { get } from "../api.js";
import { h, onKeys, render } from "../dom.js";
import { icon } from "../icons.js";
import { FloorMap } from "../map/map.js";
import { button, empty, iconButton } from "../parts.js";
import { href, route } from "../route.js";
import { floorOf, site } from "../site.js";
import { onRevision } from "../stream.js";
import { fileStep } from "./file.js";
import { modelStep } from "./model.js";
import { planStep } from "./plan.js";
import { roomsStep } from "./rooms.js";
import { surveyStep } from "./survey.js";
import { tagsStep } from "./tags.js";
import { Tool } from "./tool.js";

const STEPS = [
  { name: "plan", title: "Plan", glyph: "map", make: planStep },
  { name: "rooms", title: "Rooms", glyph: "rooms", make: roomsStep },
  { name: "tags", title: "Tags", glyph: "tag", make: tagsStep },
  { name: "survey", title: "Survey", glyph: "pin", make: surveyStep },
  { name: "model", title: "Model", glyph: "model", make: modelStep },
  { name: "site", title: "Site", glyph: "file", make: fileStep },
];

export function setupView(signal) {
  const [tabs, toolbar, panel] = [h(".steps"), h(".toolbar"), h(".scroll")];
  const step = () => steps.find(({ name }) => name === route().part) ?? steps[0];
  let tool = null;
  let [loading, loadAgain] = [null, false];

  const map = new FloorMap(signal, {
    draw(painter) {
      const moving = step().draw?.(painter);
      tool?.draw(painter, map.pointer);
      return moving;
    },
    tap(point) {
      if (!tool) return step().tap?.(point);
      return tool.add(point, map.camera) ? finishTool() : draw();
    },
    legend: () => map.floor.box && step().legend?.(),
    overlay: () =>
      !map.floor.box &&
      !tool &&
      empty("map", "This floor is blank", "Upload a plan, or draw its rooms on the grid."),
    onFloor: dropTool,
  });

  const desk = {
    map,
    visits: [],
    tags: {},
    models: { models: [], activations: {} },
    visitsHere: () => desk.visits.filter(({ floor }) => floorOf(floor) === map.floor),
    draw,
    reload,
    startTool(options) {
      tool = new Tool(options);
      map.element.scrollIntoView({ block: "nearest" });
      draw();
    },
  };
  const steps = STEPS.map((each) => ({ ...each, ...each.make(desk) }));

  /** A drawing that could not be saved stays, so that Finish can try again. */
  async function finishTool() {
    const finished = tool;
    if (finished.taps !== Infinity) dropTool();
    await finished.onDone(finished.points);
    if (tool === finished) dropTool();
  }

  function dropTool() {
    tool = null;
    draw();
  }

  function undoPoint() {
    tool?.points.pop();
    draw();
  }

  /** One at a time, since a survey under way changes the store several times a second. */
  function reload() {
    loadAgain = true;
    loading ??= loadWhileChanged().finally(() => (loading = null));
    return loading;
  }

  async function loadWhileChanged() {
    while (loadAgain && !signal.aborted) {
      loadAgain = false;
      [desk.visits, desk.tags, desk.models] = await Promise.all([
        get("survey/visits"),
        get("tags"),
        get("models"),
      ]);
      draw();
      await step().load?.();
    }
  }

  function draw() {
    const tab = ({ name, title, glyph, done }) =>
      h(
        "a",
        {
          href: href(`setup/${name}`),
          class: done() && "done",
          "aria-current": name === step().name ? "step" : null,
        },
        h("span", icon(done() ? "check" : glyph)),
        title,
      );
    render(tabs, steps.map(tab));
    const guidance = tool?.hint ?? step().hint?.();
    const open = tool?.taps === Infinity;
    toolbar.classList.toggle("guiding", Boolean(guidance));
    render(
      toolbar,
      step().progress?.() ||
        h("p.grow", { role: "status" }, guidance || "Drag to pan. Scroll or pinch to zoom."),
      tool && iconButton("cross", "Stop drawing", dropTool),
      open &&
        iconButton("undo", "Undo the last point", undoPoint, { disabled: !tool.points.length }),
      open && button("Finish", finishTool, { class: "primary", disabled: tool.points.length < 2 }),
    );
    render(panel, h("div", { key: step().name }, step().panel()));
    map.element.classList.toggle("placing", Boolean(guidance));
    map.drawControls();
    map.animate();
  }

  function changeStep() {
    dropTool();
    step().load?.();
  }

  addEventListener("hashchange", changeStep, { signal });
  site.addEventListener("change", draw, { signal });
  onRevision(["survey", "tags", "models"], signal, reload);
  onKeys(document.body, signal, { Escape: dropTool, Backspace: undoPoint });
  draw();
  reload();
  return h(
    ".view.beside.setup",
    h(".card", map.element, toolbar),
    h("section.card", { "aria-label": "Set up" }, tabs, panel),
  );
}
