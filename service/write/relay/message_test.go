package relay

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/service/model"
)

var photo = model.Target{Kind: "photo", ID: `"<é>`}

func overTheWire[T any](t *testing.T, sent T) (received T) {
	t.Helper()
	body, err := cbor.Marshal(sent)
	require.NoError(t, err)
	require.NoError(t, cbor.Unmarshal(body, &received))
	return received
}

// requireAllSet fails for a field that was added after the test was written, and that the messages may lack.
func requireAllSet(t *testing.T, value any, except ...string) {
	t.Helper()
	v := reflect.ValueOf(value)
	for i := range v.NumField() {
		if name := v.Type().Field(i).Name; !slices.Contains(except, name) {
			require.False(t, v.Field(i).IsZero(), "set %T.%s in this test, and carry it in message.go", value, name)
		}
	}
}

func TestEveryFieldOfAWriteAndItsResultIsCarried(t *testing.T) {
	sent := model.Write{
		Caller: model.Caller{Backend: true, Guest: true, Member: "ann"}, Target: photo, Reaction: "up", Effect: model.Toggle,
		At: time.Unix(1700000000, 123456789), Needs: model.AllParts, Deadline: time.Now(),
	}
	requireAllSet(t, sent, "Relayed", "Result")
	requireAllSet(t, sent.Caller, "Address", "Automated", "InBatch") // Only limits and windows use them, and the sender has applied those.
	senders := &model.KindSpec{Kind: "photo", Revision: 1}
	m := overTheWire(t, message{From: "a", Calls: []call{newCall([]*model.Write{&sent}, time.Second, senders)}})
	require.NoError(t, m.check())
	run := m.Calls[0].writes(sent.Deadline)
	relayed := sent
	relayed.Relayed = true
	require.Equal(t, relayed, *run[0])

	holders := &model.KindSpec{Kind: "photo", Revision: 2, Reactions: []model.Reaction{{Name: "up", Group: "vote", Private: true}}}
	result := model.Result{Changed: true, Snapshot: model.Snapshot{
		Target: photo, State: model.Hidden, OwnState: model.Locked, Parent: model.Target{Kind: model.Board, ID: "15"},
		CreatedAt: time.UnixMicro(1600000000123456).UTC(),
		Owner:     "bob", Tags: []string{"cat"}, Views: 2, Counts: map[string]int64{"up": 3}, Mine: []string{"up"}, Spec: holders,
	}}
	requireAllSet(t, result, "Err", "HadLock")
	requireAllSet(t, result.Snapshot, "Key", "Version") // Only the stores use them.
	run[0].Result = result
	a := overTheWire(t, newAnswer(&m.Calls[0], run))
	a.deliver([]*model.Write{&sent}, senders)
	assert.Equal(t, result, sent.Result)
}

func TestAnErrorSaysAsMuchOnTheSendersSide(t *testing.T) {
	carry := func(err error) error { return overTheWire(t, newFailure(err)).toError(photo) }
	for _, shown := range []error{
		model.Refusef(model.TargetLocked, "locked"), model.InvalidError("bad"), model.ErrAfterFailure, model.NotFoundError{Target: photo},
	} {
		assert.Equal(t, shown, carry(fmt.Errorf("write: %w", shown)))
	}
	for _, sentinel := range []error{model.ErrOutcomeUnknown, model.ErrWaitedTooLong, model.ErrUnavailable, model.ErrModeSwitched} {
		assert.ErrorIs(t, carry(fmt.Errorf("write: %w", sentinel)), sentinel)
	}
	assert.False(t, model.NotApplied(carry(errors.Join(model.ErrUnavailable, model.ErrOutcomeUnknown))))
	assert.False(t, model.NotApplied(carry(errors.New("a trigger has failed: \xff"))))
	assert.False(t, model.NotApplied((&failure{Type: "of a later release"}).toError(photo)))
}

func TestAWriteThatNoRouteAllowsIsRefused(t *testing.T) {
	like := write{Member: "ann", Reaction: "like", Effect: model.React}
	for cause, c := range map[string]call{
		"0 writes":      {Kind: model.Board, Target: "15"},
		"1001 writes":   {Kind: model.Board, Target: "15", Writes: slices.Repeat([]write{like}, maxCallWrites+1)},
		"kind":          {Kind: "a b", Target: "15", Writes: []write{like}},
		"target id":     {Kind: model.Board, Target: "\x00", Writes: []write{like}},
		"member id":     {Kind: model.Board, Target: "15", Writes: []write{{Reaction: "like", Effect: model.React}}},
		"the effect 99": {Kind: model.Board, Target: "15", Writes: []write{{Effect: 99}}},
		"the parts 7":   {Kind: model.Board, Target: "15", Writes: []write{like, {Needs: model.AllParts}}},
	} {
		assert.ErrorContains(t, (&message{From: "a", Calls: []call{c}}).check(), cause)
	}
}
