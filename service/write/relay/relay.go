package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/likelock/likelock/lock"
	"github.com/likelock/likelock/repository/redisstore"
	"github.com/likelock/likelock/service/background"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/moderation"
	"github.com/likelock/likelock/service/targets"
)

const (
	// tick is the pause between two rounds of reports, time-outs and cleaning.
	tick = 250 * time.Millisecond
	// The wait for a silent holder is the lease, within these limits.
	minSilence, maxSilence = invitationLife, 10 * time.Second
	// These are the pauses before subscribing again, after a subscription has broken and after one was refused.
	reconnectPause, refusedPause = 20 * time.Millisecond, time.Second
)

// Outcome is what became of a relayed write.
type Outcome string

// The sender of a write counts one of the first four, and the holder Taken or Ignored.
const (
	Answered   Outcome = "answered"
	Declined   Outcome = "declined"
	Unsent     Outcome = "unsent"
	Unanswered Outcome = "unanswered"
	Taken      Outcome = "taken"
	Ignored    Outcome = "ignored"
)

// Step is a part of relaying that can fail.
type Step string

// The steps, as the metrics name them.
const (
	Subscribe Step = "subscribe"
	Publish   Step = "publish"
	Decode    Step = "decode"
)

// Hooks observe a relay. Either may be nil.
type Hooks struct {
	OnWrites func(outcome Outcome, writes int)
	OnError  func(Step)
}

func (h Hooks) count(outcome Outcome, writes int) {
	if h.OnWrites != nil {
		h.OnWrites(outcome, writes)
	}
}

// Config is the parts and settings that a relay depends on.
type Config struct {
	Channels *redisstore.RelayChannels
	// Scope names all that two servers must have in common for one to write for the other, such as the
	// database. The channels do not show that, since Redis shares them between its numbered databases.
	Scope     func() string
	LockLease time.Duration
	Hooks     Hooks
}

// Relay is one server's end of the relay.
type Relay struct {
	// AskWhenBlocked is the option of a target's lock by which the relay hears that another server holds it.
	AskWhenBlocked lock.Option

	config  Config
	kinds   *targets.Kinds
	bans    *moderation.Bans
	lockKey func(model.Target) string
	// write takes another server's run of writes through this server's writer.
	write    func([]*model.Write)
	name     string
	started  time.Time
	outbox   *outbox
	failures map[Step]*background.FailureLog
	loops    *background.Group
	serving  sync.WaitGroup

	mu      sync.Mutex
	targets map[string]*target
	// sent has this server's calls that await an answer, and taken the others' calls that it works on.
	sent     map[uint64]*sentCall
	taken    map[callID]time.Time
	lastCall uint64
	// invitedAt is when this server last invited another's writes. Until unfitUntil it invites and takes none.
	invitedAt, unfitUntil time.Time
	listening, stopping   bool
	// subscribedAt is the clock when the present subscription began.
	subscribedAt time.Duration
}

// New returns a relay for the writer that has these kinds, bans and names of locks. It calls write for other servers.
func New(config Config, kinds *targets.Kinds, bans *moderation.Bans, lockKey func(model.Target) string,
	write func([]*model.Write), log *slog.Logger,
) *Relay {
	warning := func(failed, recovered string) *background.FailureLog {
		return &background.FailureLog{Log: log, Level: slog.LevelWarn, Failed: failed, Recovered: recovered}
	}
	r := &Relay{
		config: config, kinds: kinds, bans: bans, lockKey: lockKey, write: write,
		name: rand.Text(), started: time.Now(), loops: background.NewGroup(),
		targets: map[string]*target{}, sent: map[uint64]*sentCall{}, taken: map[callID]time.Time{},
		failures: map[Step]*background.FailureLog{
			Subscribe: warning("writes are not relayed: this server cannot hear the others", "this server hears the others again"),
			Publish:   warning("writes are not relayed: this server cannot reach the others", "this server reaches the others again"),
			Decode:    warning("a message on the relay's channels is malformed, and is ignored", "the relay's messages are well-formed again"),
		},
	}
	r.AskWhenBlocked = lock.WithBlockedHandler(r.ask)
	return r
}

// Start listens to the other servers until Stop. While Redis does not allow that, each server
// takes the lock for its own writes.
func (r *Relay) Start() {
	r.outbox = startOutbox(r.publish)
	r.loops.Go(r.listen)
	r.loops.Every(tick, func(context.Context) {
		r.mu.Lock()
		defer r.mu.Unlock()
		now := time.Now()
		r.reportWork(now)
		r.giveUpOnSilence()
		r.forgetIdle(now)
	})
}

// Stop answers the writes that it has taken, and declines those that may still be on their way.
// The writer and the locker must run until it returns.
func (r *Relay) Stop() {
	r.mu.Lock()
	r.stopping = true
	lastArrival := r.invitedAt.Add(invitationLife)
	r.mu.Unlock()
	r.serving.Wait()
	time.Sleep(time.Until(lastArrival))
	r.loops.Stop()
	r.outbox.stop()

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.sent {
		r.settle(c, Unanswered, nil)
	}
}

// clock is the time since this server started. Other servers echo it, and never compare it with their own.
func (r *Relay) clock() time.Duration { return time.Since(r.started) }

// report takes the result of one try at a step.
func (r *Relay) report(ctx context.Context, step Step, err error) {
	r.failures[step].Report(ctx, err)
	if err != nil && ctx.Err() == nil && r.config.Hooks.OnError != nil {
		r.config.Hooks.OnError(step)
	}
}

func (r *Relay) listen(ctx context.Context) {
	for ctx.Err() == nil {
		err := r.config.Channels.Listen(ctx, r.name, func() {
			r.setListening(true)
			r.report(ctx, Subscribe, nil)
		}, func(body string) { r.report(ctx, Decode, r.receive(body)) })

		// Redis or a proxy may end a connection at any time. It is a failure only if the next cannot be made.
		pause := reconnectPause
		if !r.setListening(false) {
			pause = refusedPause
			r.report(ctx, Subscribe, err)
		}
		background.Sleep(ctx, pause)
	}
}

func (r *Relay) setListening(listening bool) (was bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	was, r.listening, r.subscribedAt = r.listening, listening, r.clock()
	return was
}

// receive handles one message. It never waits, since every other message would wait behind it.
func (r *Relay) receive(body string) error {
	var m message
	if err := cbor.Unmarshal([]byte(body), &m); err != nil {
		return err
	}
	if err := m.check(); err != nil || m.From == r.name {
		return err
	}
	if len(m.Asks)+len(m.Offers) > 0 && m.Scope == r.config.Scope() {
		for _, ask := range m.Asks {
			r.offer(&m, ask)
		}
		for _, offer := range m.Offers {
			r.follow(&m, offer)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	for i := range m.Calls {
		r.take(&m, &m.Calls[i], now)
	}
	for i := range m.Answers {
		r.accept(&m, &m.Answers[i], now)
	}
	for _, id := range m.Working {
		if c := r.sent[id]; c != nil && c.holder == m.From {
			c.silentTicks = 0
		}
	}
	return nil
}

// publish sends messages, and tells their calls what became of them. With a cause, it sends
// nothing, and fails them for that.
func (r *Relay) publish(messages []*message, cause error) (failure error) {
	ctx, encoded := context.Background(), make([]redisstore.RelayMessage, len(messages))
	for i, m := range messages {
		m.From, m.Clock, m.Bans = r.name, r.clock(), r.bans.Revision().UnixMicro()
		if len(m.Asks)+len(m.Offers) > 0 {
			m.Scope = r.config.Scope()
		}
		body, _ := cbor.Marshal(m) // It holds only numbers, strings, and lists and maps of those.
		encoded[i] = redisstore.RelayMessage{To: m.to, Body: body, Err: cause}
	}
	if cause == nil {
		r.config.Channels.Publish(ctx, encoded)
	}
	for i, m := range messages {
		if err := encoded[i].Err; err != nil {
			failure = err
		}
		r.published(m.Calls, encoded[i].Err)
		if errors.Is(encoded[i].Err, redisstore.ErrNotSent) {
			r.answerAgain(m)
		}
	}
	r.report(ctx, Publish, failure)
	return failure
}

// answerAgain gives the answers of a message that never left one more try. Their writes would otherwise get 504.
func (r *Relay) answerAgain(unsent *message) {
	for _, a := range unsent.Answers {
		if !a.again {
			a.again = true
			r.outbox.add(unsent.to, max(len(a.Results), 1), func(m *message) { m.Answers = append(m.Answers, a) })
		}
	}
}
