package write

import (
	"sync"

	"github.com/likelock/likelock/service/model"
)

// admission counts the writes that a server holds, from before they wait for
// the lock until they are answered. The zero value is ready to use.
type admission struct {
	mu       sync.Mutex
	total    int
	byTarget map[model.Target]int
}

// enter admits n writes to target, or refuses them all at once. leave must follow a nil result.
func (a *admission) enter(target model.Target, n int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	waiting := a.byTarget[target]
	switch {
	case waiting+n > model.MaxWaitingWrites/2:
		return model.Overloadedf("this server already holds %d waiting writes for this %s, the limit",
			model.MaxWaitingWrites/2, target.Kind)
	case a.total+n > model.MaxWaitingWrites:
		return model.Overloadedf("this server already holds %d waiting writes, the limit", model.MaxWaitingWrites)
	}
	if a.byTarget == nil {
		a.byTarget = map[model.Target]int{}
	}
	a.total += n
	a.byTarget[target] = waiting + n
	return nil
}

func (a *admission) leave(target model.Target, n int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.total -= n
	if waiting := a.byTarget[target]; waiting > n {
		a.byTarget[target] = waiting - n
	} else {
		delete(a.byTarget, target)
	}
}
