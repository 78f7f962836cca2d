// This program likes a post and votes on an answer through the types that
// openapi-typescript has generated beside it, and prints the replies. Its arguments
// are the server's URL and API key.
import createClient from "openapi-fetch";
import type { paths } from "./likelock.js";

declare const process: { argv: string[] };
const [baseUrl, key] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
const header = { "X-Member-ID": "ann" };
const path = { id: "news/15" };

const board = await client.PUT("/api/v1/boards/{id}", { params: { path } });
console.log("created", board.data?.id);
const comment = await client.PUT("/api/v1/comments/{id}", { params: { path: { id: "7" } }, body: { board_id: path.id } });
console.log("comment on", comment.data?.board_id);
const like = await client.PUT("/api/v1/boards/{id}/like", { params: { path, header } });
console.log("liked", like.data?.liked, like.data?.like_count.toFixed());
const counts = await client.GET("/api/v1/counts", { params: { query: { board: ["missing", path.id] } } });
console.log("counted", counts.data?.boards[0].like_count.toFixed());
const refused = await client.PUT("/api/v1/boards/{id}/like", { params: { path: { id: "missing" }, header } });
console.log("refused", refused.error?.code);

const answer = { kind: "answer", id: "5" };
await client.PUT("/api/v1/kinds/{kind}", { params: { path: { kind: answer.kind } }, body: { reactions: { up: {} } } });
await client.PUT("/api/v1/targets/{kind}/{id}", { params: { path: answer }, body: { owner: "ann" } });
const vote = await client.PUT("/api/v1/targets/{kind}/{id}/reactions/{name}", { params: { path: { ...answer, name: "up" }, header } });
console.log("voted", vote.data?.reactions.up.toFixed(), `[${vote.data?.mine.join()}]`);
const batch = await client.POST("/api/v1/batch", { body: { writes: [{ action: "view", target: "answer:5" }] } });
console.log("viewed", batch.data?.results[0].count?.toFixed());

// This is never called. It compiles only if the generated types refuse each of these.
export function mistakes() {
  // @ts-expect-error There is no such route.
  client.GET("/api/v1/likes");
  // @ts-expect-error There is no such action.
  client.POST("/api/v1/batch", { body: { writes: [{ action: "adore", target: "answer:5" }] } });
  // @ts-expect-error A count is a number.
  like.data?.like_count.toUpperCase();
}
