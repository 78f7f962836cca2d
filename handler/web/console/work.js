// This module makes the console's writes. Each is safe to repeat, and a long one goes on from where a 504 left it.

import { Problem, call, messageOf } from "./api.js";
import { announce, dismiss, modal } from "./dialog.js";
import { button, h, number, sum } from "./dom.js";
import { refresh } from "./links.js";

/**
 * @typedef {object} Job
 * @property {string} method
 * @property {string} route
 * @property {import("./api.js").Query} [query]
 * @property {object} [body]
 * @property {number} [size] how many things it has to change, at most
 * @property {() => Promise<number>} [measure] how many it has changed so far
 */

const pollPause = 500;
const repeatPause = 1000;

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** A proxy's own 504 counts too, since the server may still be at work behind it. @param {unknown} error */
const isUnfinished = (error) => error instanceof Problem && (error.status === 504 || error.code === "lock_timeout");

/** @param {unknown} error */
const mayPass = (error) => error instanceof Problem && (error.status === 0 || error.status === 429 || error.status >= 500);

/** Progress is the dialog that shows while jobs run. Closing it stops them. */
class Progress {
  #bar = h("progress", { ariaLabel: "Progress" });
  #amount = h("p", "amount");
  #remark = h("p", { role: "status" });
  #retry = button("Try again", () => {}, { className: "primary", hidden: true });
  #close = button("Stop", () => this.dialog.close());
  #stop = new AbortController();
  signal = this.#stop.signal;

  /** @param {string} title @param {number} total */
  constructor(title, total) {
    this.total = total;
    this.dialog = modal(title, [this.#bar, this.#amount, this.#remark, h("div", "controls", this.#close, this.#retry)]);
    this.dialog.className = "working";
    this.dialog.addEventListener("close", () => this.#stop.abort());
    addEventListener("beforeunload", (event) => event.preventDefault(), { signal: this.signal });
    this.show(0);
  }

  /** @param {number} done */
  show(done) {
    if (this.total === 0) return;
    this.#bar.max = this.total;
    this.#bar.value = done;
    this.#amount.textContent = `${number(done)} of ${number(this.total)}`;
  }

  /** @param {string} text */
  remark(text) {
    this.#remark.textContent = text;
  }

  /** fail shows an error until the moderator tries again or closes the dialog. @param {unknown} error */
  async fail(error) {
    this.remark(messageOf(error));
    this.dialog.classList.add("failed");
    this.#close.textContent = "Close";
    this.#retry.hidden = !mayPass(error);
    await new Promise((resolve) => {
      this.#retry.onclick = resolve;
      this.signal.addEventListener("abort", resolve);
    });
    this.remark("");
    this.dialog.classList.remove("failed");
    this.#close.textContent = "Stop";
    this.#close.focus();
    this.#retry.hidden = true;
  }
}

/**
 * finish repeats a job until it succeeds, and then gives its reply in an array. That is empty if the moderator gave up.
 * @param {Job} job @param {Progress} progress @param {number} before the size of the jobs that came earlier
 */
async function finish(job, progress, before) {
  const { method, route, query, body, size = 0, measure } = job;
  let running = true;
  async function poll() {
    for (await pause(pollPause); running && measure; await pause(pollPause)) {
      const done = await measure().catch(() => null); // The job's own call reports a server that fails.
      if (running && done !== null) progress.show(before + Math.max(0, Math.min(done, size)));
    }
  }
  void poll();

  const replies = [];
  while (replies.length === 0 && !progress.signal.aborted) {
    try {
      replies.push(await call(method, route, { query, body, signal: progress.signal }));
    } catch (error) {
      if (isUnfinished(error)) {
        progress.remark("The server needs more time. Going on from where it stopped…");
        await pause(repeatPause);
      } else if (!progress.signal.aborted) {
        await progress.fail(error);
      }
    }
  }
  running = false;
  return replies;
}

/**
 * work does jobs in order, and then shows the view afresh. It calls done with their replies if all have succeeded.
 * @param {string} title @param {Job[]} jobs @param {(replies: any[]) => void} done
 */
export async function work(title, jobs, done) {
  dismiss();
  const progress = new Progress(title, sum(jobs.map((job) => job.size ?? 0)));
  const replies = [];
  let before = 0;
  for (const job of jobs) {
    replies.push(...(await finish(job, progress, before)));
    before += job.size ?? 0;
    progress.show(before);
  }
  progress.dialog.close();
  if (replies.length === jobs.length) {
    done(replies);
  } else if (jobs.length > 1 || jobs[0].measure) {
    announce(`${title} did not finish. What was done so far stands, and you can go on with it later.`);
  }
  refresh();
}

/** change is work for one short write. @param {Job} job @param {string} outcome */
export const change = (job, outcome) => work("Saving", [job], () => announce(outcome));
