// This program likes a post and votes on an answer through the client that
// oapi-codegen has generated beside it, and prints the replies. Its arguments are
// the server's URL and API key.
package main

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
)

func main() {
	ctx := context.Background()
	client := must(NewClientWithResponses(os.Args[1], WithRequestEditorFn(func(_ context.Context, r *http.Request) error {
		r.Header.Set("Authorization", "Bearer "+os.Args[2])
		return nil
	})))
	post, ann := "news/15", "ann"
	var _ *string = Placement{}.BoardId // Without a type in the document, any value would do.

	board := must(client.PutBoardWithResponse(ctx, post, nil))
	fmt.Println("created", board.JSON201.Id)
	comment := must(client.PutCommentWithResponse(ctx, "7", nil, Placement{BoardId: &post}))
	fmt.Println("comment on", *comment.JSON201.BoardId)
	like := must(client.LikeBoardWithResponse(ctx, post, &LikeBoardParams{XMemberID: &ann}))
	fmt.Println("liked", like.JSON200.Liked, like.JSON200.LikeCount)
	counts := must(client.GetCountsWithResponse(ctx, &GetCountsParams{Board: &[]ID{"missing", post}}))
	fmt.Println("counted", counts.JSON200.Boards[0].LikeCount)
	refused := must(client.LikeBoardWithResponse(ctx, "missing", &LikeBoardParams{XMemberID: &ann}))
	fmt.Println("refused", refused.ApplicationproblemJSONDefault.Code)

	must(client.PutKindWithResponse(ctx, "answer", KindChange{Reactions: &ReactionSpecs{"up": {}}}))
	must(client.PutTargetWithResponse(ctx, "answer", "5", nil, TargetChange{Owner: &ann}))
	vote := must(client.ReactWithResponse(ctx, "answer", "5", "up", &ReactParams{XMemberID: &ann}))
	fmt.Println("voted", vote.JSON200.Reactions["up"], vote.JSON200.Mine)
	batch := must(client.ApplyBatchWithResponse(ctx, nil, Batch{Writes: []BatchWrite{{Action: "view", Target: "answer:5"}}}))
	fmt.Println("viewed", *batch.JSON200.Results[0].Count)
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
