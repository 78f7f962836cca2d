package model

// Mode says where likes and views are counted. A count is either durable, which
// means written to PostgreSQL before the reply, or buffered in Redis and flushed later.
type Mode struct {
	LikesBuffered bool `db:"likes_buffered"`
	ViewsBuffered bool `db:"views_buffered"`
}

// Buffered says whether likes or views are buffered.
func (m Mode) Buffered() bool { return m.LikesBuffered || m.ViewsBuffered }

// Holds is the parts of a kind's targets that are counted in Redis.
func (m Mode) Holds(kind Kind) (parts Parts) {
	if m.LikesBuffered {
		parts |= LikesPart
	}
	if m.ViewsBuffered {
		parts |= ViewsPart
	}
	return parts & kind.Bufferable()
}

func (m Mode) String() string {
	name := map[bool]string{false: "durable", true: "buffered"}
	return "--like-mode " + name[m.LikesBuffered] + " --view-mode " + name[m.ViewsBuffered]
}

// StoredMode is the mode that the database records for all its servers.
type StoredMode struct {
	Mode
	// Epoch rises with each switch of mode. Reads and writes send it along, so a
	// server that was paused during a switch can do no more.
	Epoch int64 `db:"epoch"`
	// ValidFrom is the oldest epoch whose changes may still be pending in Redis.
	ValidFrom int64 `db:"valid_from"`
	// Prefix is the --redis-prefix of the server that started last.
	Prefix string `db:"redis_prefix"`
}

// Draining says whether changes from before the last switch may be left in Redis.
func (m StoredMode) Draining() bool { return m.ValidFrom < m.Epoch }

// UsesBuffer says whether Redis may hold likes or views that PostgreSQL lacks.
func (m StoredMode) UsesBuffer() bool { return m.Buffered() || m.Draining() }
