import { nobodyAt } from "./session.js";
import { explain, feed, renderers, session, settings } from "./settings.js";
import { formatCount } from "./view.js";
import { BUILT_IN } from "./write.js";

/**
 * @typedef {import("./target.js").Target} Target
 * @typedef {import("./call.js").Caller} Caller
 */

/** The attributes that name an element's target. */
export const NAMING = ["target", ...BUILT_IN];

/**
 * The server's rule for ids. It refuses a whole lookup for one that breaks it.
 * @param {string} id
 */
function isID(id) {
  return !/^\.{0,2}$|^\p{White_Space}|\p{White_Space}$|[\p{Cc}\p{Cs}]/u.test(id) && new TextEncoder().encode(id).length <= 255;
}

/**
 * The nodes that an event of this one bubbles through, out of shadow trees too.
 * @param {Node} child
 * @returns {Node[]}
 */
function ancestorsOf(child) {
  const parent = child instanceof ShadowRoot ? child.host : child.parentNode;
  return parent ? [parent, ...ancestorsOf(parent)] : [];
}

/**
 * Says whom a click is made as. A visitor becomes a guest if the reaction is open to guests.
 * For any other reaction a guest is nobody, and may only take it back.
 * @param {Target} target
 * @param {string} reaction
 * @param {boolean} liked
 * @returns {import("./write.js").Clicker}
 */
function clickerOf(target, reaction, liked) {
  /** @param {Caller} caller */
  const mayAnyway = ({ member, guest }) => member !== null && (!guest || !liked);
  const asking = session.ask().then(async (caller) => {
    if (mayAnyway(caller)) return caller;
    // A click may come before the first lookup has told what the kind's reactions are.
    const reactions = target.reactions ?? (await feed.readKinds().catch(() => undefined))?.get(target.kind);
    if (!reactions?.get(reaction)?.guests) return nobodyAt(caller.server);
    return caller.guest ? caller : session.becomeGuest(caller.server);
  });
  const { present } = session;
  if (present && mayAnyway(present)) return { caller: present, asking };
  if (target.reactions?.get(reaction)?.guests) return { caller: present?.member ? present : undefined, asking, makesGuest: true };
  return { caller: present && nobodyAt(present.server), asking };
}

/** Binding ties a button or a bar to the target that its attributes name, and makes its clicks. */
export class Binding {
  /** @type {Target | undefined} */
  target;
  #host;
  #status;
  #render;
  /** The reaction that the target's kind must take for the element to work. */
  #needed = "";
  /** The target and that reaction, as they were named when the element was last on the page. */
  #naming = "";
  #warned = false;

  /**
   * @param {HTMLElement} host
   * @param {import("./status.js").Status} status
   * @param {() => void} render
   */
  constructor(host, status, render) {
    this.#host = host;
    this.#status = status;
    this.#render = () => {
      this.#warnOfMistake();
      render();
    };
  }

  get connected() {
    return renderers.has(this.#render);
  }

  /** "missing" stands for a hidden target too, and for a reaction that the target's kind lacks. */
  get state() {
    if (!this.target?.reactions) return this.target && feed.failure ? "unavailable" : "loading";
    return this.target.reactions.takes(this.#needed) ? this.target.state : "missing";
  }

  /** Why the element has no counts, if a lookup failed. */
  get outage() {
    if (!feed.failure || this.state !== "unavailable" || this.target?.counts.has(this.#needed)) return "";
    return explain(feed.failure.code, settings.unavailableLabel);
  }

  /** @param {string} needed Follows the target that the attributes name now. */
  follow(needed) {
    const host = this.#host;
    this.#unfollow();
    renderers.add(this.#render);
    [this.#needed, this.#warned] = [needed, false];
    const builtIn = host.hasAttribute("comment") ? "comment" : "board";
    const name = host.getAttribute("target") || `${builtIn}:${host.getAttribute(builtIn) ?? ""}`;
    if (this.#naming !== `${name} ${needed}`) this.#status.hide();
    this.#naming = `${name} ${needed}`;
    const [, kind, id] = name.match(/^(\w+):(.*)$/s) ?? [];
    if (kind && isID(id)) {
      this.target = feed.follow(kind, id, needed);
      this.target.addEventListener("update", this.#render);
    } else if (id !== "") {
      console.error(`${host.localName}: not a kind, a colon and a valid id:`, name);
    }
    this.#render();
  }

  disconnect() {
    renderers.delete(this.#render);
    this.#unfollow();
    this.#status.hide();
  }

  /** @param {string} name React before 19 writes a false one as the text "false". */
  flag(name) {
    return (this.#host.getAttribute(name) ?? "false") !== "false";
  }

  /** @param {number} count */
  format(count) {
    const language = this.#host.closest("[lang]")?.getAttribute("lang") ?? document.documentElement.lang;
    return formatCount(count, language, this.flag("compact"));
  }

  /**
   * Gives a button the state of its reaction.
   * @param {HTMLElement} button
   * @param {string} reaction
   */
  paint(button, reaction) {
    const { target, state } = this;
    const liked = target?.shown(reaction).liked ?? false;
    const refusal = this.#refusal(liked);
    const admitted = target?.reactions?.get(reaction)?.guests || (session.member && (liked || !session.present?.guest));
    const readOnly = !target || refusal !== "" || !admitted || this.flag("disabled");
    const tooltip = refusal || this.outage;
    if (tooltip) button.title = tooltip;
    else button.removeAttribute("title");
    button.ariaPressed = String(liked);
    // Unlike disabled, this leaves the count within reach of the keyboard.
    button.ariaDisabled = String(readOnly);
    button.part.toggle("liked", liked);
    button.part.toggle("readonly", readOnly);
    button.part.toggle("saving", target?.lastClick(reaction)?.reaction === reaction);
    for (const name of ["locked", "missing", "unavailable"]) button.part.toggle(name, state === name);
  }

  /** @param {string} reaction is given or taken back, and the page is told of the outcome. */
  async press(reaction) {
    const [host, target, naming] = [this.#host, this.target, this.#naming];
    if (!target || this.flag("disabled")) return;
    const { liked } = target.shown(reaction);
    if (this.#refusal(liked)) return this.#status.show(this.#refusal(liked));
    const ancestors = ancestorsOf(host);
    /**
     * By the time of an event, the element may stand for another post or be gone. Then
     * the event starts at the nearest of its ancestors that is still on the page.
     * @param {string} type
     * @param {object} [more]
     */
    const emit = (type, more) => {
      const detail = { kind: target.kind, id: target.id, reaction, ...more };
      const reused = this.#naming !== naming;
      const origins = [!reused && host, (reused || !host.isConnected) && ancestors.find((ancestor) => ancestor.isConnected)];
      for (const origin of origins) if (origin) origin.dispatchEvent(new CustomEvent(type, { detail, bubbles: true, composed: true }));
    };
    this.#status.show(session.member ? "" : this.outage); // A touch screen shows no tooltip.
    try {
      const outcome = await target.choose(reaction, !liked, clickerOf(target, reaction, !liked));
      if (outcome === "saved") emit("likechange", target.shown(reaction));
      if (outcome === "signed out") emit("likesignin");
    } catch (error) {
      const { code = "no_reply", message } = /** @type {import("./call.js").Failure} */ (error);
      if (this.#naming === naming) this.#status.show(explain(code));
      emit("likeerror", { code, message });
      if (code === "unauthenticated" || code === "sign_in_required") emit("likesignin");
    }
  }

  /** @param {boolean} liked Says why the server would refuse a click, if the target's state tells. */
  #refusal(liked) {
    if (this.state === "missing") return settings.missingLabel;
    // A locked target still lets a member take a reaction back.
    return this.state === "locked" && !liked ? settings.lockedLabel : "";
  }

  #unfollow() {
    if (!this.target) return;
    this.target.removeEventListener("update", this.#render);
    feed.unfollow(this.target);
    this.target = undefined;
  }

  #warnOfMistake() {
    const { target } = this;
    if (!target || this.#warned || !feed.kinds || feed.kinds.get(target.kind)?.takes(this.#needed)) return;
    this.#warned = true;
    console.error(`${this.#host.localName}: the server has no kind "${target.kind}" with a reaction "${this.#needed}"`);
  }
}
