package model

import (
	"errors"
	"math/rand/v2"
	"time"
)

// maxRetryPause bounds the random pause between two tries, which keeps two edits from failing each other in step.
const maxRetryPause = 10 * time.Millisecond

// RetryBusy calls try again while it fails with ErrBusy. After wait, that becomes ErrWaitedTooLong.
func RetryBusy(wait time.Duration, try func() error) error {
	for deadline := time.Now().Add(wait); ; {
		if err := try(); !errors.Is(err, ErrBusy) {
			return err
		}
		if time.Now().After(deadline) {
			return ErrWaitedTooLong
		}
		time.Sleep(rand.N(maxRetryPause))
	}
}
