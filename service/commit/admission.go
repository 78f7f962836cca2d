package commit

import (
	"sync"

	"github.com/likelock/likelock/service/model"
)

// MaxWaitingWrites is how many writes one server holds. One target may have half.
const MaxWaitingWrites = 10_000

// Admission counts the writes that a server holds, from before they wait for
// the lock until they are answered. The zero value is ready to use.
type Admission struct {
	mu       sync.Mutex
	total    int
	byTarget map[model.Target]int
}

// Enter admits a write to target, or refuses it at once. Leave must follow a nil result.
func (a *Admission) Enter(target model.Target) error { return a.EnterAll(target, 1) }

// EnterAll admits n writes to target, or none. LeaveAll must follow a nil result.
func (a *Admission) EnterAll(target model.Target, n int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	waiting := a.byTarget[target]
	switch {
	case waiting+n > MaxWaitingWrites/2:
		return model.Overloadedf("this server already holds %d waiting writes for this %s, the limit",
			MaxWaitingWrites/2, target.Kind)
	case a.total+n > MaxWaitingWrites:
		return model.Overloadedf("this server already holds %d waiting writes, the limit", MaxWaitingWrites)
	}
	if a.byTarget == nil {
		a.byTarget = map[model.Target]int{}
	}
	a.total += n
	a.byTarget[target] = waiting + n
	return nil
}

// Leave ends a write that Enter admitted.
func (a *Admission) Leave(target model.Target) { a.LeaveAll(target, 1) }

// LeaveAll ends the n writes that EnterAll admitted.
func (a *Admission) LeaveAll(target model.Target, n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.total -= n
	if waiting := a.byTarget[target]; waiting > n {
		a.byTarget[target] = waiting - n
	} else {
		delete(a.byTarget, target)
	}
}
