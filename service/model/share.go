package model

import "fmt"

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
