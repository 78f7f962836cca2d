package model

// GuestPrefix starts the id of each guest that likelock makes.
const GuestPrefix = "guest:"

// Caller is who sent a request.
type Caller struct {
	// Backend says that the caller has an API key.
	Backend bool
	// Member is empty if the request names none.
	Member string
	// Guest says that the member is a visitor with no account.
	Guest bool
	// Address is the IPv4 address or IPv6 /64 of a caller without the API key.
	Address string
	// Automated marks a view or a search, without the API key, that a crawler or a browser's prefetch sent.
	Automated bool
	// InBatch marks one of the many writes of a call.
	InBatch bool
}

// Sees says whether a target in this state exists for c.
func (c Caller) Sees(s State) bool { return c.Backend || s != Hidden }

// Identity returns the key under which per-caller quotas count c. It drops a member's address,
// so that the member has one quota at every address. A guest counts by address, since anyone can become several.
func (c Caller) Identity() Caller {
	if c.Guest {
		c.Member = ""
	}
	c.Guest, c.Automated = false, false
	if c.Member != "" {
		c.Address = ""
	}
	return c
}
