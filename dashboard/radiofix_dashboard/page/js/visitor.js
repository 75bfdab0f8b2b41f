// @ts-check
// Who is at the page, and the token that stands in for a login in another site's frame.

import { credentials, request, send } from "./api.js";
import { route } from "./route.js";

/** The rest of what the server says of the session. */
export const visitor = {
  /** @type {"password" | "provider" | "token" | "loopback" | "home-assistant" | null} */
  via: null,
  /** @type {string[]} If any, the only ones that may be seen. */
  groups: [],
  provider: false,
};

/** It is after the #, so it reaches no log of a server or proxy. */
export const { token } = route().query;

/** Home Assistant's sidebar is a frame too, but of the same origin. */
export const inOthersFrame = parent !== window && frameElement === null;

/** From now on, every request shows the token, if there is one, and never the cookie. */
export function useNoCookie() {
  Object.assign(credentials, { cookie: false, token });
  document.addEventListener("click", download);
}

/**
 * An address for an image. By itself, an image would be fetched with no token.
 * @param {string} address
 */
export async function viewable(address) {
  return token ? URL.createObjectURL(await (await send(address)).blob()) : address;
}

/** Likewise for a link to a file. @param {MouseEvent} event */
async function download(event) {
  const address = /** @type {Element} */ (event.target).closest("a[download]")?.getAttribute("href");
  if (!address?.startsWith("./")) return;
  event.preventDefault();
  const response = await request("GET", address.slice(1));
  const name = response.headers.get("Content-Disposition")?.match(/filename="(.*)"/)?.[1];
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement("a"), { href, download: name ?? "" }).click();
  URL.revokeObjectURL(href);
}
