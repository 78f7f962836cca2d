/** @typedef {{group?: string, private?: boolean, weight?: number, guests?: boolean}} ReactionSettings */

/** @param {string} name Only the server has the full list, and it refuses a write of anything that merely looks like one. */
export function isEmoji(name) {
  return /^:[a-z0-9_+-]{1,64}:$|\p{Extended_Pictographic}|\p{Emoji_Presentation}|\u20E3$/u.test(name);
}

/**
 * Spells a reaction as the server's replies do, which for an emoji is fully qualified. By Unicode's
 * rule, a character that is drawn as text by default takes a variation selector, unless a skin tone follows.
 * @param {string} name
 */
export function spell(name) {
  if (!isEmoji(name) || name.startsWith(":")) return name;
  return name.replaceAll("\uFE0F", "").replace(/(?!\p{Emoji_Presentation})\p{Emoji}(?!\p{Emoji_Modifier})/gu, "$&\uFE0F");
}

/**
 * Reactions is what a kind takes: the reactions that it declares, by name, and perhaps any emoji.
 * @extends {Map<string, ReactionSettings>}
 */
export class Reactions extends Map {
  /** @param {{reactions: Record<string, ReactionSettings>, emoji?: boolean}} [kind] is absent if the server lacks the kind. */
  constructor(kind) {
    super(Object.entries(kind?.reactions ?? {}));
    this.kindExists = kind !== undefined;
    this.emoji = kind?.emoji ?? false;
  }

  /** @param {string} name */
  takes(name) {
    return this.has(name) || (this.emoji && isEmoji(name));
  }
}
