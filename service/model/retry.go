package model

import (
	"errors"
	"time"
)

// RetryBusy calls try again while it fails with ErrBusy. After wait, that becomes ErrWaitedTooLong.
func RetryBusy(wait time.Duration, try func() error) error {
	for deadline := time.Now().Add(wait); ; {
		if err := try(); !errors.Is(err, ErrBusy) {
			return err
		}
		if time.Now().After(deadline) {
			return ErrWaitedTooLong
		}
	}
}
