// The address after the #, such as `#/live?device=cart-1`.

export function route() {
  const { pathname, searchParams } = new URL(`page://host/${location.hash.replace(/^#\/*/, "")}`);
  const [view, part] = pathname.slice(1).split("/");
  return { view, part, query: Object.fromEntries(searchParams) };
}

export function href(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  return `#/${path}${given.size ? `?${given}` : ""}`;
}

/** Note a choice in the address, so that a reload or a bookmark keeps it. */
export function remember(changes) {
  const { view, part, query } = route();
  history.replaceState(
    null,
    "",
    href([view || "live", part].filter(Boolean).join("/"), { ...query, ...changes }),
  );
}
