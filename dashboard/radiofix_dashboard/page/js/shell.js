// The frame around the views: navigation, the connection's state, and keys.

import { quietly, session } from "./api.js";
import { banner, statusPill, trouble } from "./connection.js";
import { ask } from "./dialogs.js";
import { h, onKeys, render } from "./dom.js";
import { guideView } from "./guide.js";
import { healthView } from "./health/view.js";
import { historyView } from "./history/view.js";
import { icon } from "./icons.js";
import { liveView } from "./live/view.js";
import { brand, logOut } from "./login.js";
import { iconButton } from "./parts.js";
import { href, remember, route } from "./route.js";
import { setupView } from "./setup/view.js";
import { loadSite, site } from "./site.js";
import { follow, live, onRevision } from "./stream.js";
import { isDark, theme, toggleTheme } from "./theme.js";

// A view takes a signal that aborts when it is left, and returns its element.
const VIEWS = [
  { name: "live", title: "Live", glyph: "pin", make: liveView },
  { name: "history", title: "History", glyph: "clock", make: historyView },
  { name: "setup", title: "Set up", glyph: "sliders", make: setupView, role: "editor" },
  { name: "health", title: "Health", glyph: "pulse", make: healthView },
  { name: "guide", title: "Guide", glyph: "rooms", make: guideView, role: "editor" },
];

const KEYS = [
  ["1 to 5", "Switch view"],
  ["/", "Search devices"],
  ["[ and ]", "Change floor"],
  ["Arrows", "Pan the focused map"],
  ["+ − 0", "Zoom in, out, and to fit"],
  ["Enter", "Tap the middle of the focused map"],
  ["Esc", "Let go of a device or a tool"],
  ["T", "Light or dark"],
  ["W", "Wall screen"],
];

export function showShell(app) {
  const views = VIEWS.filter(({ role }) => !role || role === session.role);
  const [top, alerts, main] = [h("header.top"), h("div", { role: "alert" }), h("main")];
  const shell = h(".shell", top, alerts, main);
  const onWall = () => "wall" in route().query;
  let shown = null;
  let leave = null;

  const wanted = () => views.find(({ name }) => name === route().view) ?? views[0];

  function drawTop() {
    const problem = trouble();
    const tab = ({ name, title, glyph }) =>
      h(
        "a",
        { href: href(name), "aria-current": name === wanted().name ? "page" : null },
        icon(glyph),
        title,
      );
    render(
      top,
      brand(session.site !== "default" && session.site),
      h("nav", { "aria-label": "Views" }, views.map(tab)),
      h(".grow"),
      statusPill(problem),
      iconButton("keys", "Keyboard shortcuts", showKeys, { class: "not-on-phone not-on-wall" }),
      iconButton(onWall() ? "cross" : "screen", "Wall screen", toggleWall, {
        class: "not-on-phone",
        "aria-pressed": onWall(),
      }),
      iconButton(
        isDark() ? "sun" : "moon",
        isDark() ? "Use the light theme" : "Use the dark theme",
        toggleTheme,
      ),
      session.user &&
        iconButton("leave", `Log out ${session.user}`, logOut, { class: "not-on-wall" }),
    );
    render(alerts, banner(problem));
    shell.classList.toggle("cut-off", Boolean(problem) && live.devices.size > 0);
    document.documentElement.classList.toggle("wall", onWall());
  }

  function drawView() {
    drawTop();
    if (!site.description || shown === wanted()) return;
    leave?.abort();
    [shown, leave] = [wanted(), new AbortController()];
    document.title = `${shown.title} · radiofix`;
    main.replaceChildren(shown.make(leave.signal));
    main.scrollTop = 0;
  }

  function toggleWall() {
    if (wanted() === views[0]) remember({ wall: onWall() ? null : "" });
    else location.hash = href("live", { wall: "" });
    drawTop();
  }

  const switches = views.map(({ name }, index) => [index + 1, () => (location.hash = href(name))]);
  onKeys(document.body, undefined, {
    ...Object.fromEntries(switches),
    t: toggleTheme,
    w: toggleWall,
    "?": showKeys,
  });
  addEventListener("hashchange", drawView);
  site.addEventListener("change", drawView);
  theme.addEventListener("change", drawTop);
  live.addEventListener("status", drawTop);
  live.addEventListener("frame", drawTop);
  keepSiteLoaded();
  app.replaceChildren(shell);
  drawTop();
  follow();
}

function keepSiteLoaded() {
  const load = async () => {
    if ((await quietly(loadSite())) === null) live.addEventListener("frame", load, { once: true });
  };
  onRevision(["site", "plans", "models"], undefined, load);
}

function showKeys() {
  const rows = KEYS.map(([keys, action]) => h("tr", h("td", h("code", keys)), h("td", action)));
  ask("Keyboard shortcuts", null, h("table", h("tbody", rows)));
}
