package bench

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/likelock/likelock/app/tools/hammer"
)

const (
	pageSize = 20
	// randomPages is a prime, so that a page meets every reader in turn.
	randomPages = 4099
	// There are more readers than connections, so that no two requests in flight are the same.
	readers      = 200
	readerPrefix = "reader-"
	// A reader likes one board in likesOneIn: those whose number and the reader's add up to a multiple of it.
	likesOneIn = 40
)

// pageTraffic is the script of a trial that reads pages of boards, each as one of the readers.
type pageTraffic struct {
	pages [][]int
	paths []string
	// counts has each board's likes, which no one changes during the trial.
	counts []int64
	wrong  atomic.Int64
}

func newPageTraffic(pages int, counts []int64) *pageTraffic {
	t := &pageTraffic{counts: counts}
	random := rand.New(rand.NewPCG(1, 1))
	for range pages {
		var page []int
		var params []string
		for len(page) < pageSize {
			if board := random.IntN(manyBoards); !slices.Contains(page, board) {
				page = append(page, board)
				params = append(params, "target=board:"+strconv.Itoa(board))
			}
		}
		t.pages = append(t.pages, page)
		t.paths = append(t.paths, "/counts?"+strings.Join(params, "&"))
	}
	return t
}

// Request implements hammer.Script.
func (t *pageTraffic) Request(n int64) hammer.Request {
	return hammer.Request{Method: http.MethodGet, Path: t.paths[int(n)%len(t.paths)], Member: readerPrefix + strconv.Itoa(int(n%readers))}
}

// Reply implements hammer.Script.
func (t *pageTraffic) Reply(n int64, status int, body []byte) {
	if hammer.Succeeded(status) && !t.isRight(t.pages[int(n)%len(t.pages)], int(n%readers), body) {
		t.wrong.Add(1)
	}
}

// isRight checks each board's place, its count and the reader's own like. It searches the
// text, because decoding every reply would take as much of the shared cores as a server does.
func (t *pageTraffic) isRight(page []int, reader int, body []byte) bool {
	idField := []byte(`"id":"`)
	_, rest, more := bytes.Cut(body, idField)
	for _, board := range page {
		var entry []byte
		entry, rest, more = bytes.Cut(rest, idField)
		_, count, _ := bytes.Cut(entry, []byte(`"like":`))
		liked := bytes.Contains(entry, []byte(`"mine":["like"]`))
		if !startsWith(entry, int64(board), '"') || !startsWith(count, t.counts[board], '}') || liked != ((board+reader)%likesOneIn == 0) {
			return false
		}
	}
	return !more
}

// startsWith reports whether text starts with the number, and then the byte end.
func startsWith(text []byte, number int64, end byte) bool {
	var space [24]byte
	return bytes.HasPrefix(text, append(strconv.AppendInt(space[:0], number, 10), end))
}

func (t *pageTraffic) audit(s *Sample, before, after snapshot) {
	s.Exact = t.wrong.Load() == 0 && slices.Equal(before.counts, after.counts)
}
