// Calls to the server.

const POLL_MILLISECONDS = 300;

/** Who is logged in, and the site's name. */
export const session = { site: null, user: null, role: null };

/** A failure with a message for the person at the page. */
export class Refusal extends Error {}

class Unreachable extends Refusal {}

/** A site's route. Query values that are null are left out. Relative, as a proxy may add a prefix. */
export function url(path, query = {}) {
  const given = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null));
  const route = path.startsWith("/")
    ? `.${path}`
    : `./api/sites/${encodeURIComponent(session.site)}/${path}`;
  return given.size ? `${route}?${given}` : route;
}

export async function request(method, path, { query, json, file, headers } = {}) {
  const response = await fetch(url(path, query), {
    method,
    headers: { ...(json && { "Content-Type": "application/json" }), ...headers },
    body: json ? JSON.stringify(json) : file,
  }).catch(() => {
    throw new Unreachable("the dashboard cannot be reached");
  });
  if (response.ok) return response;
  if (response.status === 401 && session.role) location.reload();
  const { detail } = await response.json().catch(() => ({}));
  throw new Refusal(detail ?? `the server answered ${response.status} ${response.statusText}`);
}

export async function call(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

export const get = (path, query) => call("GET", path, { query });

/** For a refresh that will be tried again: a refusal is null, as the banner already says why. */
export function quietly(promise) {
  return promise.catch((error) => {
    if (error instanceof Refusal) return null;
    throw error;
  });
}

/** Start a job and report its progress. Resolves to its result, or to null if it is cancelled. */
export async function runJob(path, options, onProgress) {
  let job = await call("POST", path, options);
  while (job.state === "running") {
    onProgress(job);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
    try {
      job = await get(`jobs/${job.id}`);
    } catch (error) {
      if (!(error instanceof Unreachable)) throw error; // a phone may lose Wi-Fi for a moment
    }
  }
  if (job.error) throw new Refusal(job.error);
  return job.result;
}
