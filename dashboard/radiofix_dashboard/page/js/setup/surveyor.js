// @ts-check
// The device that is carried for a survey, and those that could be.

import { byName } from "../format.js";
import { useLoaded } from "../hooks.js";
import { live } from "../stream.js";
import { useState } from "../ui.js";

const REFRESH_SECONDS = 2;

/** @param {Work["tags"]} tags */
export function useSurveyor(tags) {
  const [device, setDevice] = useState(/** @type {string} */ (localStorage.surveyor ?? ""));
  /** @type {Loaded<Health>} */
  const loaded = useLoaded("health", {}, { every: REFRESH_SECONDS });
  const agents = loaded.data?.parts.filter((part) => part.kind === "agent" && part.online) ?? [];
  const present = [...live.devices.values()].filter(({ presence }) => presence === "present");
  const names = [
    ...Object.keys(tags),
    ...agents.map(({ name }) => name),
    ...present.map((one) => one.device),
  ];
  return {
    device,
    loaded,
    names: [...new Set(names)].sort(byName),
    /** @type {Kind} */
    kind: Object.hasOwn(tags, device.trim()) ? "heard" : "scan",
    /** @param {string} name */
    choose(name) {
      localStorage.surveyor = name;
      setDevice(name);
    },
  };
}
