package model

// Kind is a sort of target.
type Kind string

// The kinds of target.
const (
	Board   Kind = "board"
	Comment Kind = "comment"
)

// Kinds lists the kinds in the order in which a transaction locks their rows.
func Kinds() []Kind { return []Kind{Board, Comment} }

// Target names one board or comment.
type Target struct {
	Kind Kind
	ID   string
}

func (t Target) String() string { return string(t.Kind) + ":" + t.ID }

// Caller is who sent a request.
type Caller struct {
	// Backend says that the caller has an API key.
	Backend bool
	// Member is empty if the request names none.
	Member string
	// Address is the IPv4 address or IPv6 /64 of a caller without the API key.
	Address string
}
