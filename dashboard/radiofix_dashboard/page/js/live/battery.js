// @ts-check
// What a device has told of its battery, and whether that is low.

import { joined } from "../format.js";
import { useLoaded } from "../hooks.js";
import { icon } from "../icons.js";
import { h } from "../ui.js";
import { groupsOf } from "./search.js";

const LOW_PERCENT = 20; // no voltage is low for every cell, so only a rule can name one

/** @typedef {(name: string, charge: Charge) => boolean} IsLow */

/** As "12% · 2.61 V", or empty. @param {Charge} charge */
export const chargeText = ({ battery, voltage }) =>
  joined(battery != null && `${Math.floor(battery)}%`, voltage != null && `${voltage.toFixed(2)} V`);

/**
 * A battery is also low below the level of any rule that watches it.
 * @param {Charge[]} devices @param {Groups} groups @returns {IsLow}
 */
export function useIsLow(devices, groups) {
  /** @type {Loaded<{rule: import("../alerts/rules.js").Rule}[]>} */
  const { data = [] } = useLoaded(devices.some(chargeText) ? "rules" : null, {}, { revisions: ["rules"] });
  const rules = data.map(({ rule }) => rule).filter(({ when }) => when === "battery");
  return (name, { battery, voltage }) => {
    const [percent, volts] = [battery ?? Infinity, voltage ?? Infinity];
    return (
      percent < LOW_PERCENT ||
      rules.some(
        ({ below = 0, below_volts = 0, device, group }) =>
          (percent < below || volts < below_volts) &&
          (!device || device === name) &&
          (!group || groupsOf(groups, name).includes(group)),
      )
    );
  };
}

/** @param {Charge} charge */
export function lowMark(charge) {
  const label = `Low battery: ${chargeText(charge)}`;
  return h("span.low-battery.warn.toned", { role: "img", title: label, "aria-label": label }, icon("battery"));
}
