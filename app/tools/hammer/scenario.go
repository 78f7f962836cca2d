package hammer

import (
	"bytes"
	"net/http"
	"strconv"
	"sync/atomic"
)

// kind is a sort of count that the test watches.
type kind int

const (
	boardLikes kind = iota
	boardViews
	commentLikes
	searches
	kindCount
)

// effect is what a successful request must do to its count.
type effect int

const (
	reads effect = iota
	adds
	likes
	unlikes
	toggles
)

// action is one sort of request. A member takes part in one action only, so
// the count that must result does not depend on the order of arrival.
type action struct {
	kind   kind
	effect effect
	method string
	suffix string
	member string // a prefix for its members' ids; empty for none
}

var (
	likeOnce    = action{boardLikes, adds, http.MethodPut, "/like", "new"}
	likeAgain   = action{boardLikes, likes, http.MethodPut, "/like", "same"}
	unlike      = action{boardLikes, unlikes, http.MethodDelete, "/like", "leaver"}
	toggle      = action{boardLikes, toggles, http.MethodPost, "/like/toggle", "toggler"}
	readBoard   = action{boardLikes, reads, http.MethodGet, "", ""}
	view        = action{boardViews, adds, http.MethodPost, "/views", ""}
	likeComment = action{commentLikes, adds, http.MethodPut, "/like", "new"}
	search      = action{searches, adds, http.MethodPost, "", ""}
)

// batchAction is the action's name in a batch, or empty if a batch cannot carry it.
func (a action) batchAction() string {
	switch a {
	case likeOnce, likeAgain, likeComment:
		return "react"
	case unlike:
		return "unreact"
	case view:
		return "view"
	default:
		return ""
	}
}

// scenarios gives the actions that each scenario takes in turn. The vote scenario has a script of its own.
var scenarios = map[string][]action{
	"like":         {likeOnce},
	"same-member":  {likeAgain},
	"unlike":       {unlike},
	"toggle":       {toggle},
	"view":         {view},
	"comment-like": {likeComment},
	"mixed":        {likeOnce, view, toggle, readBoard, likeComment, unlike, likeAgain},
	"search":       {search},
	voteScenario:   {},
}

const (
	togglersPerBoard = 7
	// maxUnlikers bounds the likes that are put in place to be taken back.
	maxUnlikers = 20_000
)

// expectation is what one count must be, worked out twice.
type expectation struct {
	// expected follows from which requests succeeded.
	expected atomic.Int64
	// reported follows from what their replies said that they changed.
	reported atomic.Int64
	// unknown counts the writes that may or may not have been applied.
	unknown atomic.Int64
}

func (t *expectation) add(expected, reported int64) {
	t.expected.Add(expected)
	t.reported.Add(reported)
}

// scenario is the Script of a hammer run, and its model of the counts.
type scenario struct {
	name     string // starts every id and keyword of the run
	actions  []action
	batched  bool
	boards   int64
	unlikers int64 // on each board
	// expectations has one entry a board for each kind in use.
	expectations [kindCount][]expectation
	// successes counts each returning member's successful requests.
	successes map[effect][]atomic.Int64
}

func newScenario(name string, o Options) *scenario {
	s := &scenario{name: name, actions: scenarios[o.Scenario], batched: o.Batch > 0, boards: int64(o.Boards), successes: map[effect][]atomic.Int64{}}
	for _, a := range s.actions {
		s.expectations[a.kind] = make([]expectation, s.boards)
		switch a.effect {
		case likes:
			s.successes[likes] = make([]atomic.Int64, s.boards)
		case toggles:
			s.successes[toggles] = make([]atomic.Int64, s.boards*togglersPerBoard)
		case unlikes:
			s.unlikers = max(1, min(o.limit()/int64(2*len(s.actions)), maxUnlikers)/s.boards)
			s.successes[unlikes] = make([]atomic.Int64, s.boards*s.unlikers)
		case reads, adds:
		}
	}
	return s
}

// step says what request n does, to which board, and as which member.
func (s *scenario) step(n int64) (a action, board, member int64) {
	a, member = s.actions[n%int64(len(s.actions))], n/int64(len(s.actions))
	if a.effect == unlikes {
		member /= 2 // Each unlike is sent twice in a row, so that the two race.
	}
	if returning := len(s.successes[a.effect]); returning > 0 {
		member %= int64(returning)
	}
	return a, member % s.boards, member
}

func (s *scenario) id(board int64) string {
	return s.name + "-" + strconv.FormatInt(board, 10)
}

// path is where a count is read, and where what holds it is removed.
func (s *scenario) path(k kind, board int64) string {
	prefix := [kindCount]string{"/boards/", "/boards/", "/comments/", "/searches?keyword="}
	return prefix[k] + s.id(board)
}

func (s *scenario) request(a action, board, member int64) Request {
	if a.kind == searches {
		return Request{Method: a.method, Path: "/searches", Body: `{"keyword":"` + s.id(board) + `"}`}
	}
	r := Request{Method: a.method, Path: s.path(a.kind, board) + a.suffix}
	if a.member != "" {
		r.Member = s.name + "-" + a.member + "-" + strconv.FormatInt(member, 10)
	}
	return r
}

// Request implements Script.
func (s *scenario) Request(n int64) Request {
	a, board, member := s.step(n)
	r := s.request(a, board, member)
	if !s.batched {
		return r
	}
	prefix := "board:"
	if a.kind == commentLikes {
		prefix = "comment:"
	}
	return batchWrite(a.batchAction(), prefix+s.id(board), "", r.Member)
}

// Reply implements Script.
func (s *scenario) Reply(n int64, status int, body []byte) {
	a, board, member := s.step(n)
	t := &s.expectations[a.kind][board]
	switch {
	case a.effect == reads:
	case Succeeded(status):
		t.add(s.change(a.effect, member), reportedChange(a.effect, body))
	case outcomeUnknown(status):
		t.unknown.Add(1)
	}
}

// change is what one more success by this member must do to the count.
func (s *scenario) change(e effect, member int64) int64 {
	if e == adds {
		return 1
	}
	switch nth := s.successes[e][member].Add(1); {
	case e == toggles:
		return nth%2*2 - 1
	case nth > 1:
		return 0
	case e == unlikes:
		return -1
	default:
		return 1
	}
}

// reportedChange is the change that a reply reports. Decoding each reply in full would
// take CPU from a server on the same machine.
func reportedChange(e effect, body []byte) int64 {
	switch {
	case bytes.Contains(body, []byte(`"counted":true`)):
		return 1
	case !bytes.Contains(body, []byte(`"changed":true`)):
		return 0
	case bytes.Contains(body, []byte(`"liked":true`)):
		return 1
	case e == unlikes || bytes.Contains(body, []byte(`"liked":false`)):
		return -1
	default: // A batch's result has no "liked".
		return 1
	}
}
