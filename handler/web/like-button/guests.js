import { Failure, send, sleep } from "./call.js";

/** @typedef {{member_id: string, token: string}} Guest */

export const GUEST_KEY = "likelock guest";
/** A lock can reach another tab before a write to localStorage does, so the tab that made a guest holds its lock this much longer. */
const STORAGE_LAG_MS = 3000;

/** @param {string} server */
const guestKey = (server) => `${GUEST_KEY} ${server.replace(/\/$/, "")}`;

/** Guests keeps this browser's guest of each server in localStorage, where the site's other tabs and later pages find it. */
export class Guests {
  /** @type {Map<string, Guest>} A browser that refuses storage has its guest for as long as the page lives. */
  #unstored = new Map();
  /** @type {Map<string, Promise<Guest>>} The requests in flight, which quick clicks share. */
  #making = new Map();

  /**
   * @param {string} server
   * @returns {Guest | undefined}
   */
  get(server) {
    const key = guestKey(server);
    try {
      const guest = JSON.parse(localStorage.getItem(key) ?? "null");
      if (typeof guest?.member_id === "string" && typeof guest.token === "string") return guest;
    } catch {
      // Storage that is refused or damaged holds no guest.
    }
    return this.#unstored.get(key);
  }

  /**
   * Gives the server's guest, and makes one if there is none.
   * @param {string} server
   * @returns {Promise<Guest>}
   */
  async obtain(server) {
    const [key, guest] = [guestKey(server), this.get(server)];
    if (guest) return guest;
    const making = this.#making.get(key) ?? this.#makeInOneTab(server).finally(() => this.#making.delete(key));
    this.#making.set(key, making);
    return making;
  }

  /** @param {string} server */
  forget(server) {
    this.#unstored.delete(guestKey(server));
    try {
      localStorage.removeItem(guestKey(server));
    } catch {
      // Storage that is refused holds no guest.
    }
  }

  /**
   * A lock keeps two tabs from making a guest each. The tab that waits for it takes the other's guest as soon as that is stored.
   * @param {string} server
   * @returns {Promise<Guest>}
   */
  #makeInOneTab(server) {
    if (!navigator.locks) return this.#make(server); // A page without HTTPS has no locks.
    const ended = new AbortController();
    const { signal } = ended;
    /** @type {Promise<Guest>} */
    const making = new Promise((resolve, reject) => {
      window.addEventListener("storage", () => {
        const guest = this.get(server);
        if (guest) resolve(guest);
      }, { signal });
      const work = async () => {
        resolve(this.get(server) ?? (await this.#make(server)));
        await sleep(STORAGE_LAG_MS);
      };
      navigator.locks.request(guestKey(server), { signal }, work)
        // A page that may not use storage is refused locks too.
        .catch((error) => (error.name === "SecurityError" ? work() : Promise.reject(error)))
        .catch(reject);
    });
    return making.finally(() => ended.abort());
  }

  /** @param {string} server */
  async #make(server) {
    /** @type {Guest} */
    const guest = await send({ server, token: null, member: null }, "POST", "guests").catch((/** @type {Failure} */ failure) => {
      // On a server that takes no guests, only signing in helps.
      throw failure.code === "forbidden" ? new Failure("sign_in_required", failure.message, { status: failure.status }) : failure;
    });
    try {
      localStorage.setItem(guestKey(server), JSON.stringify(guest));
    } catch (error) {
      console.warn("like-button: the guest cannot be kept for the next page:", error);
      this.#unstored.set(guestKey(server), guest);
    }
    return guest;
  }
}
