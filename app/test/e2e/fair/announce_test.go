//go:build slow

package fair_test

import (
	"bufio"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
)

// The edit stops the sweep, so a quiet target is read only if a server announces a write to it.
func TestAQuietTargetIsReadWhenAnotherServerWritesToIt(t *testing.T) {
	t.Parallel()
	binary := apptest.BuildEdited(t, apptest.Edit{File: "service/live/poller.go", Old: "sweepSize = 1000", New: "sweepSize = 0"})
	for _, mode := range []string{"durable", "buffered"} {
		t.Run(mode, func(t *testing.T) {
			stores, flags := apptest.NewStores(t), []string{"--like-mode=" + mode, "--view-mode=" + mode}
			writer, reader := binary.Serve(t, stores, flags...), binary.Serve(t, stores, flags...)
			boards := make([]apptest.Target, 5)
			for i := range boards {
				boards[i] = apptest.Board("b-" + strconv.Itoa(i))
			}
			for _, board := range boards[1:] {
				writer.Create(board)
			}
			_, body := openStream(t, reader.Client, "b", len(boards))
			lines := bufio.NewScanner(body)
			await := func(data string) {
				for lines.Text() != "data: "+data {
					require.True(t, lines.Scan(), "the stream ended before %s", data)
				}
			}

			writer.Create(boards[0])
			await(`{"id":"b-0","like_count":0,"view_count":0}`)
			writer.Like(boards[1], "ann")
			await(`{"id":"b-1","like_count":1,"view_count":0}`)
			writer.View(boards[2])
			await(`{"id":"b-2","like_count":0,"view_count":1}`)
			writer.Delete(boards[3])
			await(`{"id":"b-3","kind":"board"}`)
			reader.Like(boards[4], "ann")
			await(`{"id":"b-4","like_count":1,"view_count":0}`)
		})
	}
}
