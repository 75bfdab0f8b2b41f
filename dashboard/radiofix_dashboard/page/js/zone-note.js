// @ts-check
// Which time zone a view's times are in.

import { call, isEditor } from "./api.js";
import { button } from "./parts.js";
import { live } from "./stream.js";
import { h } from "./ui.js";
import { timeZone } from "./zoned.js";

/** An editor can give the browser's zone to a site that has none. */
export function zoneNote() {
  const isSet = Boolean(live.outlook?.time_zone);
  const own = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const useOwn = () => call("PATCH", "settings", { json: { "time-zone": own } });
  return [
    h(
      "span.muted.grow.zone-note",
      isSet ? `Times are in ${timeZone()}.` : "Times are in UTC: the site has no time zone.",
    ),
    !isSet && isEditor() && button(`Set it to ${own}`, useOwn),
  ];
}
