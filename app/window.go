package app

import (
	"fmt"
	"time"
)

const maxWindow = 365 * 24 * time.Hour

// Window is the time in which a member is counted once. Zero is off.
type Window time.Duration

// UnmarshalText reads a flag: a duration, or "off".
func (w *Window) UnmarshalText(text []byte) error {
	if string(text) == "off" {
		*w = 0
		return nil
	}
	d, err := time.ParseDuration(string(text))
	if err != nil || d > maxWindow || (d != 0 && d < time.Millisecond) {
		return fmt.Errorf("want off, or a duration from 1ms to 8760h such as 30m or 24h, not %q", text)
	}
	*w = Window(d)
	return nil
}
