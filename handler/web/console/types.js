// These are the replies that the console reads, as openapi.yaml describes them. Only the type checker loads this file.

/** @typedef {Record<string, number>} Counts */
/** @typedef {"open" | "locked" | "hidden"} State */
/**
 * @typedef {object} Target
 * @property {string} kind
 * @property {string} id
 * @property {State} state
 * @property {State} own_state
 * @property {string | null} parent
 * @property {string | null} owner
 * @property {string | null} created_at
 * @property {string[]} tags
 * @property {number} score
 * @property {number} view_count
 * @property {Counts} reactions
 */
/** @typedef {{day: string, views: number, reactions: Counts}} Day */
/** @typedef {{member_id: string, banned: boolean, reactions: number, targets: number, voids: number}} Member */
/** @typedef {{member_id: string, count: number, score: number}} Exchange */
/** @typedef {{member_id: string, owner: string | null, since: string | null, reason: string | null}} VoidRequest */
/** @typedef {VoidRequest & {id: string, state: "taking" | "held" | "restoring", created_at: string, reactions: number}} StoredVoid */
/** @typedef {{group?: string, private?: boolean, weight: number, self: boolean, guests: boolean, retired: boolean}} Reaction */
/** @typedef {{kind: string, reactions: Record<string, Reaction>, emoji: boolean, hot_hours: number}} Kind */
/**
 * @template T
 * @typedef {{items: T[], next_cursor?: string | null}} Page
 */

export {};
