// @ts-check
// Calls to the server.

/**
 * Who is logged in, and the site's name.
 * @type {{site: string, user: string | null, role: "viewer" | "editor" | null}}
 */
export const session = { site: "", user: null, role: null };

export const isEditor = () => session.role === "editor";

/** A failure with a message for the person at the page. */
export class Refusal extends Error {
  /** The server's, if it answered. */
  status = 0;
}

/** @typedef {{query?: Query, json?: unknown, file?: Blob, headers?: Fields}} Options */

/**
 * A site's route. Query values that are null are left out. Relative, as a proxy may add a prefix.
 * @param {string} path @param {Query} [query]
 */
export function url(path, query = {}) {
  const site = `./api/sites/${encodeURIComponent(session.site)}/`;
  return withQuery(path.startsWith("/") ? `.${path}` : site + path, query);
}

/** @param {string} path @param {Query} query */
export function withQuery(path, query) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  const text = String(new URLSearchParams(given.map(([name, value]) => [name, String(value)])));
  return text ? `${path}?${text}` : path;
}

// Home Assistant's ingress refuses a larger PUT. Each route that takes more also takes a POST.
const MAX_PUT_BYTES = 16 * 2 ** 20;

/** What every request shows: the login's cookie, or else a token if there is one. */
export const credentials = { cookie: true, token: /** @type {string | undefined} */ (undefined) };

/** @param {string} address @param {RequestInit & {headers?: Fields}} [options] */
export function send(address, options = {}) {
  const { cookie, token } = credentials;
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  return fetch(address, { ...options, headers, credentials: cookie ? "same-origin" : "omit" });
}

/** @param {string} method @param {string} path @param {Options} [options] */
export async function request(method, path, { query, json, file, headers } = {}) {
  const body = json ? JSON.stringify(json) : file;
  const isLarge = method === "PUT" && new Blob([body ?? ""]).size >= MAX_PUT_BYTES;
  const response = await send(url(path, query), {
    method: isLarge ? "POST" : method,
    headers: json ? { "Content-Type": "application/json", ...headers } : headers,
    body,
  }).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401 && session.role) location.reload();
  const { detail } = await response.json().catch(() => ({}));
  const cause = detail ?? `the server answered ${response.status} ${response.statusText}`;
  throw Object.assign(new Refusal(cause), { status: response.status });
}

/** @returns {never} */
function unreachable() {
  throw new Refusal("the dashboard cannot be reached");
}

/** @param {string} method @param {string} path @param {Options} [options] */
export async function call(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json().catch(unreachable);
}

/** @param {string} path @param {Query} [query] */
export const get = (path, query) => call("GET", path, { query });

/**
 * For a refresh that will be tried again: a refusal is null, as the banner already says why.
 * @template T @param {Promise<T>} promise
 */
export function quietly(promise) {
  return promise.catch((error) => {
    if (error instanceof Refusal) return null;
    throw error;
  });
}

/**
 * A server hangs up on a file that is too large, which a browser takes for a lost connection.
 * @param {File} file @param {number} megabytes
 */
export function checkSize(file, megabytes) {
  if (file.size > megabytes * 2 ** 20)
    throw new Refusal(`${file.name} is over the limit of ${megabytes} MB`);
}
