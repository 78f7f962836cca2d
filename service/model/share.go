package model

import "fmt"

// Identity returns the key under which per-caller quotas count c. It drops a member's address,
// so that the member has one quota at every address.
func (c Caller) Identity() Caller {
	if c.Member != "" {
		c.Address = ""
	}
	return c
}

// OverShareError refuses a caller who has used up its own share of something,
// which the text names. Nothing was applied.
type OverShareError string

func (e OverShareError) Error() string { return string(e) }

// OverSharef formats an OverShareError. The backend gets an OverloadedError
// instead, because that is a limit which its operator must hear of.
func (c Caller) OverSharef(format string, args ...any) error {
	if c.Backend {
		return Overloadedf(format, args...)
	}
	return OverShareError(fmt.Sprintf(format, args...))
}
