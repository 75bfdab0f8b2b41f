// @ts-check
// The frame around the views: navigation, the connection's state, and keys.
//
// It is drawn again whenever the address, the site or the theme changes, and the view with it.

import { Access } from "./access/view.js";
import { Alerts } from "./alerts/view.js";
import { isEditor, quietly, session } from "./api.js";
import { banner, statusPill, trouble } from "./connection.js";
import { ask } from "./dialogs.js";
import { Guide } from "./guide.js";
import { HealthView } from "./health/view.js";
import { HistoryView } from "./history/view.js";
import { outdated, useKeys, useListener, useLoaded, useRevision, useUpdate } from "./hooks.js";
import { icon } from "./icons.js";
import { LiveView } from "./live/view.js";
import { brand, logOut } from "./login.js";
import { viewport } from "./map/viewport.js";
import { iconButton } from "./parts.js";
import { address, href, navigate, onWall, route } from "./route.js";
import { Setup } from "./setup/view.js";
import { loadSite, site } from "./site.js";
import { live } from "./stream.js";
import { isDark, theme, toggleTheme } from "./theme.js";
import { h, useLayoutEffect } from "./ui.js";
import { Usage } from "./usage/view.js";
import { visitor } from "./visitor.js";

const VIEWS = [
  { name: "live", title: "Live", glyph: "pin", View: LiveView },
  { name: "history", title: "History", glyph: "clock", View: HistoryView },
  { name: "setup", title: "Set up", glyph: "sliders", View: Setup, editors: true },
  { name: "health", title: "Health", glyph: "pulse", View: HealthView, unlimited: true },
  { name: "guide", title: "Guide", glyph: "rooms", View: Guide, editors: true },
  { name: "alerts", title: "Alerts", glyph: "bell", View: Alerts },
  { name: "usage", title: "Usage", glyph: "chart", View: Usage },
  { name: "access", title: "Access", glyph: "lock", View: Access, editors: true },
];

const KEYS = [
  ["1 to 8", "Switch view"],
  ["/", "Search devices"],
  ["[ and ]", "Change floor"],
  ["Arrows", "Pan the focused map"],
  ["+ − 0", "Zoom in, out, and to fit"],
  ["Enter", "Tap the middle of the focused map"],
  ["Esc", "Let go of a device or a tool"],
  ["Ctrl Z", "Undo, in Set up"],
  ["T", "Light or dark"],
  ["W", "Wall screen"],
];

const views = () =>
  VIEWS.filter(({ editors, unlimited }) => (editors ? isEditor() : !(unlimited && visitor.groups.length)));
const currentView = () => views().find(({ name }) => name === route().view) ?? VIEWS[0];

export function Shell() {
  const update = useUpdate();
  useListener(address, "change", update);
  useListener(site, "change", update);
  useListener(theme, "change", update);
  useRevision(["settings"]); // the time zone
  useLayoutEffect(keepSiteLoaded, [useRevision(["site", "plans", "models"])]);
  const { name, title, View } = currentView();
  useLayoutEffect(() => {
    document.title = `${title} · radiofix`;
    viewport.fit();
  }, [name]);
  useLayoutEffect(() => void document.documentElement.classList.toggle("wall", onWall()));
  const switches = views().map((view, at) => [at + 1, () => location.assign(href(view.name))]);
  useKeys({ ...Object.fromEntries(switches), t: toggleTheme, w: toggleWall, "?": showKeys });
  return h(".shell", h(Top, {}), h("main", { key: name }, site.floors.length > 0 && h(View, {})));
}

function Top() {
  const update = useUpdate();
  useListener(live, "status", update);
  useListener(live, "frame", update);
  useListener(outdated, "change", update);
  /** @type {Loaded<Raised[]>} */
  const open = useLoaded("alerts", { cleared: false }, { revisions: ["alerts", "acknowledged"] });
  const unseen = open.data?.filter(({ acknowledged }) => !acknowledged).length ?? 0;
  const problem = trouble();
  const tabs = views().map(({ name, title, glyph }) =>
    h(
      "a",
      { href: href(name), "aria-current": name === currentView().name ? "page" : null },
      icon(glyph),
      title,
      name === "alerts" && unseen > 0 && h("span.badge", unseen),
    ),
  );
  return [
    h(
      "header.top",
      brand(session.site !== "default" && session.site),
      h("nav", { "aria-label": "Views" }, tabs),
      h(".grow"),
      statusPill(problem),
      iconButton("keys", "Keyboard shortcuts", showKeys, { class: "not-on-phone not-on-wall" }),
      onWall()
        ? iconButton("cross", "Leave the wall screen", toggleWall)
        : iconButton("screen", "Wall screen", toggleWall, { class: "not-on-phone" }),
      iconButton(
        isDark() ? "sun" : "moon",
        `Use the ${isDark() ? "light" : "dark"} theme`,
        toggleTheme,
      ),
      session.user &&
        visitor.via !== "token" &&
        iconButton("leave", `Log out ${session.user}`, logOut, { class: "not-on-wall" }),
    ),
    h(
      "div",
      { role: "alert", class: problem && live.devices.size && "cut-off" },
      banner(problem),
      problem?.tone !== "bad" && banner(failedRefresh()),
    ),
  ];
}

function failedRefresh() {
  const [first] = outdated.loaded;
  if (!first) return null;
  const title = "This could not be refreshed:";
  return { tone: "warn", label: "Out of date", title, text: `${first.error}.` };
}

function toggleWall() {
  if (route().view !== "live") location.assign(href("live", { wall: "" }));
  else navigate({ wall: onWall() ? null : "", q: null, zone: null });
}

function keepSiteLoaded() {
  if (!live.outlook) return;
  quietly(loadSite()).then((failed) => {
    if (failed === null) live.addEventListener("frame", keepSiteLoaded, { once: true });
  });
}

function showKeys() {
  const rows = KEYS.map(([keys, action]) => h("tr", h("td", h("code", keys)), h("td", action)));
  ask("Keyboard shortcuts", null, h("table", h("tbody", rows)));
}
