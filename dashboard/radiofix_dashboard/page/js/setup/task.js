// A job on the server, with its progress on the page.

import { call, runJob } from "../api.js";
import { h } from "../dom.js";
import { bar, button } from "../parts.js";

export class Task {
  #job = null;
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  get running() {
    return this.#job !== null;
  }

  /** Resolves to the result, or to null if it is cancelled. */
  async run(path, options) {
    this.#show({ stage: "Starting", share: 0 });
    try {
      return await runJob(path, options, (job) => this.#show(job));
    } finally {
      this.#show(null);
    }
  }

  progress() {
    const { id, stage, share } = this.#job;
    const cancel = button("Cancel", () => call("DELETE", `jobs/${id}`), { disabled: !id });
    return h(
      ".row.grow",
      { key: "progress", role: "status" },
      h(".meter.grow", h("b.clip", `${stage}…`), bar(share)),
      cancel,
    );
  }

  #show(job) {
    this.#job = job;
    this.#onChange();
  }
}
