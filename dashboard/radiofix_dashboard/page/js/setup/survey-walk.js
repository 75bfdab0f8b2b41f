// @ts-check
// The turns of a walk, and its end: scans after the last tap have no place, so Finish asks for it.

import { call } from "../api.js";
import { button, iconButton } from "../parts.js";
import { h, useRef, useState } from "../ui.js";
import { progress } from "./jobs.js";

const JUST_TAPPED_SECONDS = 2; // a Finish that soon after a tap ends there

const seconds = () => performance.now() / 1000;

/** @param {Job | undefined} walk The one under way. @param {Jobs} jobs */
export function useWalkEnd(walk, jobs) {
  const tappedAt = useRef(-Infinity);
  const [stop, setStop] = useState(/** @type {{walk?: string, at: number} | null} */ (null));
  const stoppedAt = walk && stop?.walk === walk.id ? stop.at : null;

  /** @param {string} action @param {object} [json] */
  async function send(action, json) {
    await call("POST", `survey/walks/${walk?.id}/${action}`, { json });
    await jobs.reload();
  }

  const finish = () =>
    seconds() - tappedAt.current < JUST_TAPPED_SECONDS
      ? send("finish")
      : setStop({ walk: walk?.id, at: seconds() });

  /** @param {Job} job */
  const toolbar = (job) =>
    stoppedAt == null
      ? [progress(job), button("Finish", finish, { class: "primary" })]
      : [
          h("p.grow", { role: "status" }, "Tap where the walk ends"),
          job.about.path.length > 1 && button("At my last tap", () => send("finish")),
          iconButton("cross", "Walk on", () => setStop(null)),
        ];

  return {
    /** @param {{x: number, y: number}} point */
    tap(point) {
      if (stoppedAt != null) return send("finish", { ...point, seconds_ago: seconds() - stoppedAt });
      tappedAt.current = seconds();
      return send("turns", point);
    },
    toolbar: walk && toolbar(walk),
  };
}
