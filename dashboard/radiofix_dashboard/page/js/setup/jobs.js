// @ts-check
// The server's jobs. They outlive a reload, and every editor sees them.

import { call } from "../api.js";
import { confirmed, toast } from "../dialogs.js";
import { count, sentence } from "../format.js";
import { useEvery, useLoaded } from "../hooks.js";
import { bar, button } from "../parts.js";
import { h, useLayoutEffect, useMemo } from "../ui.js";

const [BUSY_SECONDS, IDLE_SECONDS] = [0.3, 1.5];

export function useJobs() {
  /** @type {Loaded<Job[]>} */
  const loaded = useLoaded("jobs");
  const all = loaded.data ?? [];
  const running = all.filter(({ state }) => state === "running");
  /** @type {Set<string>} */
  const awaited = useMemo(() => new Set(), []);
  useEvery(running.length ? BUSY_SECONDS : IDLE_SECONDS, loaded.reload);
  useLayoutEffect(() => {
    for (const job of all) {
      if (job.state === "running") awaited.add(job.id);
      else if (awaited.delete(job.id)) announce(job);
    }
  }, [loaded.data]);
  return {
    running,
    reload: loaded.reload,
    /** The last of a task that has ended. @param {Job["task"]} task */
    last: (task) => all.find((job) => job.task === task && job.state !== "running"),
    /** @param {string} path @param {import("../api.js").Options} options */
    async start(path, options) {
      awaited.add((await call("POST", path, options)).id);
      await loaded.reload();
    },
  };
}

/** @param {Job} job */
function announce({ task, error, result }) {
  if (error) toast(error, "bad");
  if (!result?.scans) return;
  const rest = result.left_out ? `, and left out ${result.left_out} after the end` : "";
  if (task !== "room")
    toast(`Saved ${count(result.scans, "scan")} of ${count(result.heard, "radio")}${rest}`);
  if (navigator.userActivation?.hasBeenActive) navigator.vibrate?.(200);
}

/** @param {Job} job @param {boolean} [named] Say whose it is. */
export function progress({ id, task, about, subject, stage, share }, named = false) {
  const cancel = () => call("DELETE", `jobs/${id}`);
  const discard = () =>
    confirmed("Discard this walk?", "Discard", "None of its scans is stored.", cancel);
  return h(
    ".row.grow",
    { key: id, role: "status" },
    h(".meter.grow", h("b", named && `${sentence(subject)}: `, `${stage}…`), bar(share)),
    // Until a renaming's fit ends, the model has the old name.
    !about.renaming &&
      stage !== "Stopping" &&
      button("Cancel", task === "walk" && about.path.length > 1 ? discard : cancel),
  );
}
