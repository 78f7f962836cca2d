//go:build slow

package buffer

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/servicetest"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/model"
)

const modelMembers = 4

// modelState is all there is to know about a board.
type modelState struct {
	liked [modelMembers]bool
	views int64
}

func (s modelState) likes() (n int64) {
	for _, liked := range s.liked {
		if liked {
			n++
		}
	}
	return n
}

type modelBoard struct {
	id  string
	now modelState
	// past is the states that a loss in Redis may go back to: those since the last flush.
	past []modelState
	// written says that Redis has taken a write since its last loss.
	written bool
}

// saved records that PostgreSQL has the present state, and no copy in Redis a later one.
func (b *modelBoard) saved() { b.past = []modelState{b.now} }

type simulation struct {
	*world
	node
	random *rand.Rand
	boards []*modelBoard
}

func TestRandomWritesFlushesAndLossesAgreeWithAModel(t *testing.T) {
	t.Parallel()
	modes := []model.Mode{buffered, buffered, {LikesBuffered: true}, {ViewsBuffered: true}, durable}
	for seed, mode := range modes {
		t.Run(fmt.Sprintf("seed %d %s", seed, mode), func(t *testing.T) {
			m := simulation{world: newWorld(t), random: rand.New(rand.NewPCG(uint64(seed), 1))}
			m.node = m.start(mode)
			for i := range 2 {
				m.boards = append(m.boards, &modelBoard{id: strconv.Itoa(i)})
				m.recreate(m.boards[i])
			}
			for range 250 {
				m.step(m.boards[m.random.IntN(len(m.boards))])
			}
			m.flush()
			for _, b := range m.boards {
				require.Equal(t, [2]int64{b.now.likes(), b.now.views}, m.Stored(b.id))
			}
		})
	}
}

func (m *simulation) step(b *modelBoard) {
	member := m.random.IntN(modelMembers)
	switch roll := m.random.IntN(100); {
	case roll < 66:
		m.apply(b, member, model.Effect(m.random.IntN(4)))
	case roll < 74:
		require.Equal(m.t, b.now, m.observe(b))
	case roll < 80:
		m.flush()
		for _, b := range m.boards {
			if b.written {
				b.saved()
			}
		}
	case roll < 86:
		m.crashFlush(b)
	case roll < 88:
		m.erase(member)
	case roll < 90:
		m.recreate(b)
	case roll < 95:
		m.snapshotRedis()
	case roll < 98:
		m.emptyRedis()
		m.afterLoss()
	default:
		m.rewindRedis()
		m.afterLoss()
	}
}

func (m *simulation) apply(b *modelBoard, member int, effect model.Effect) {
	was := b.now.liked[member]
	view, inRedis := effect == model.View, m.mode.LikesBuffered
	switch effect {
	case model.View:
		b.now.views++
		inRedis = m.mode.ViewsBuffered
	case model.Toggle:
		b.now.liked[member] = !was
	default:
		b.now.liked[member] = effect == model.React
	}
	// The write is the backend's, so that every view counts.
	result := m.Must(servicetest.Write{Target: board(b.id), Member: strconv.Itoa(member), Effect: effect, Create: true})
	require.Equal(m.t, b.now.likes(), result.Counts[model.Like])
	require.Equal(m.t, b.now.liked[member], result.Has(model.Like))
	require.Equal(m.t, view || was != result.Has(model.Like), result.Changed)
	if view {
		require.Equal(m.t, b.now.views, result.Views)
	}

	if inRedis {
		b.past, b.written = append(b.past, b.now), true
		return
	}
	// No loss in Redis takes back a durable write.
	for i := range b.past {
		if view {
			b.past[i].views = b.now.views
		} else {
			b.past[i].liked = b.now.liked
		}
	}
}

func (m *simulation) crashFlush(b *modelBoard) {
	if !m.mode.Buffered() {
		return
	}
	seals := m.Buffer.redis.Seal(m.Context(), boards(b.id), redisstore.NewVersion())
	if seals[0].Next != 0 && m.random.IntN(2) == 0 {
		m.commitSeals(seals)
	}
}

func (m *simulation) erase(member int) {
	require.NoError(m.t, m.Erase(m.Context(), strconv.Itoa(member)))
	for _, b := range m.boards {
		if b.now.liked[member] {
			b.now.liked[member] = false
			b.saved()
		} else {
			b.past = append(b.past, b.now)
		}
	}
}

func (m *simulation) recreate(b *modelBoard) {
	require.NoError(m.t, m.Delete(m.Context(), board(b.id)))
	m.create(board(b.id), model.Target{})
	b.now = modelState{}
	b.saved()
}

func (m *simulation) afterLoss() {
	for _, b := range m.boards {
		b.now, b.written = m.observe(b), false
		require.Contains(m.t, b.past, b.now)
	}
}

func (m *simulation) observe(b *modelBoard) (seen modelState) {
	var state model.Snapshot
	for member := range seen.liked {
		var err error
		state, err = m.Get(m.Context(), board(b.id), strconv.Itoa(member))
		require.NoError(m.t, err)
		seen.liked[member], seen.views = state.Has(model.Like), state.Views
	}
	require.Equal(m.t, seen.likes(), state.Counts[model.Like])
	return seen
}
