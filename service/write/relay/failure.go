package relay

import (
	"errors"
	"fmt"
	"strings"

	"github.com/likelock/likelock/service/model"
)

// maxCauseLength bounds the text of an error that is only for the log. A trigger's can have any length.
const maxCauseLength = 500

// failure is the error of a write, in a form from which its server can give the same reply as the holder would.
type failure struct {
	Type   string       `cbor:"type"`
	Reason model.Reason `cbor:"reason,omitempty"`
	Text   string       `cbor:"text,omitempty"`
}

// sentinels are the errors whose text clients do not see. An unknown outcome comes first, so
// that an error which is also one of the others does not pass for "nothing was applied".
var sentinels = []struct {
	name string
	err  error
}{
	{"outcome_unknown", model.ErrOutcomeUnknown},
	{"waited_too_long", model.ErrWaitedTooLong},
	{"unavailable", model.ErrUnavailable},
	{"mode_switched", model.ErrModeSwitched},
}

func newFailure(err error) *failure {
	// Text that is not UTF-8 would make the whole message malformed.
	cause := strings.ToValidUTF8(fmt.Sprintf("%.*s", maxCauseLength, err), "?")
	for _, sentinel := range sentinels {
		if errors.Is(err, sentinel.err) {
			return &failure{Type: sentinel.name, Text: cause}
		}
	}
	if refused, is := errors.AsType[model.RefusedError](err); is {
		return &failure{Type: "refused", Reason: refused.Reason, Text: refused.Text}
	}
	if invalid, is := errors.AsType[model.InvalidError](err); is {
		return &failure{Type: "invalid", Text: invalid.Error()}
	}
	if overloaded, is := errors.AsType[model.OverloadedError](err); is {
		return &failure{Type: "overloaded", Text: overloaded.Error()}
	}
	if errors.As(err, new(model.NotFoundError)) {
		return &failure{Type: "not_found"}
	}
	return &failure{Type: "internal", Text: cause}
}

// toError is the reverse of newFailure. A type that it does not know is an unexpected error, which promises nothing.
func (f *failure) toError(target model.Target) error {
	switch f.Type {
	case "refused":
		return model.RefusedError{Reason: f.Reason, Text: f.Text}
	case "invalid":
		return model.InvalidError(f.Text)
	case "overloaded":
		return model.OverloadedError(f.Text)
	case "not_found":
		return model.NotFoundError{Target: target}
	}
	for _, sentinel := range sentinels {
		if f.Type == sentinel.name {
			return fmt.Errorf("%w, on the server that held the target: %s", sentinel.err, f.Text)
		}
	}
	return fmt.Errorf("on the server that held the target: %s", f.Text)
}
