package postgres

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/model"
)

// ErrFeedOff is the refusal to read a feed that is off.
var ErrFeedOff = model.Refusef(model.ChangesOff, "the change feed is off; PUT /changes turns it on")

// ErrCursorExpired is the refusal of a cursor whose place is gone.
var ErrCursorExpired = model.Refusef(model.CursorExpired,
	"the feed no longer has this cursor's place: it is older than the retention, the feed was turned off, or the database went back in time; take after=now, and copy the tables again")

// feedRow is the feed's state beside the wanted part of a row of likelock.changes. Its Position is 0 if there is none.
type feedRow struct {
	On    bool   `db:"is_on"`
	Start Cursor `db:"start"`
	Head  int64  `db:"head"`

	Cursor
	At                                  sql.NullTime
	Kind, Cause                         sql.NullString
	Owners                              []byte
	Private, IDs, Members, Names, Times pq.StringArray
	Deltas, Counts                      pq.Int64Array
	// Notify has positions in those arrays, from 0 and in order.
	Notify pq.Int64Array
}

// Read gives up to limit of the numbered changes after a cursor, or from the oldest if that is nil.
func (s *Feed) Read(ctx context.Context, after *Cursor, limit int) (model.FeedPage, error) {
	from := "start"
	if after != nil {
		from = strconv.FormatInt(after.Position, 10)
	}
	// One statement sees the bounds and the rows at one moment. The first row is the cursor's own, for its checksum.
	rows, err := pg.Select[feedRow](ctx, s.db.Reads, pg.ByIndex+fmt.Sprintf(`;
		SELECT retention IS NOT NULL AS is_on, start AS "start.position", start_checksum AS "start.checksum", head,
			coalesce(position, 0) AS position, coalesce(checksum, 0) AS checksum, at, kind, cause, owners, private,
			ids[first:last], members[first:last], names[first:last], deltas[first:last], times[first:last], counts[first:last],
			ARRAY(SELECT n - first FROM unnest(notify) AS n WHERE n BETWEEN first AND last) AS notify
		FROM likelock.feed, likelock.feed_bounds LEFT JOIN LATERAL (
			SELECT *, greatest(%[1]s - position + size, 0) + 1 AS first, least(%[1]s + %[2]d - position, 0) + size AS last
			FROM likelock.changes
			WHERE %[1]s >= start AND position >= greatest(%[1]s, start + 1)
				AND position <= coalesce((SELECT min(position) FROM likelock.changes WHERE position >= %[1]s + %[2]d), head)
			ORDER BY position) AS wanted ON true`, from, limit))
	if err != nil {
		return model.FeedPage{}, err
	}
	first := rows[0]
	if after == nil {
		after = &first.Start
	}
	switch {
	case !first.On:
		return model.FeedPage{}, ErrFeedOff
	case *after != first.Start && (after.Position <= first.Start.Position || first.Position == 0 || first.Checksum != after.Checksum):
		return model.FeedPage{}, ErrCursorExpired
	}

	page := model.FeedPage{Items: make([]model.FeedItem, 0, min(int64(limit), first.Head-after.Position)), Next: after.String()}
	for _, row := range rows {
		if page.Items, err = row.appendTo(page.Items, after.Position); err != nil {
			return model.FeedPage{}, fmt.Errorf("read the change at %d: %w", row.Position, err)
		}
	}
	if n := len(page.Items); n > 0 {
		page.Next = page.Items[n-1].ID
	}
	return page, nil
}

// appendTo adds the row's changes to items, the first of which follows the position after.
func (r *feedRow) appendTo(items []model.FeedItem, after int64) ([]model.FeedItem, error) {
	var owners map[string]*string
	if r.Owners != nil {
		if err := json.Unmarshal(r.Owners, &owners); err != nil {
			return nil, err
		}
	}
	reactions := make([]model.FeedReaction, len(r.Members))
	for i, id := range r.IDs {
		item := model.FeedItem{
			ID:   Cursor{Position: after + int64(len(items)) + 1, Checksum: r.Checksum}.String(),
			Type: model.TargetDeleted, Cause: model.Cause(r.Cause.String), At: r.At.Time.UTC(),
			Kind: model.Kind(r.Kind.String), TargetID: id, Owner: owners[id],
		}
		if i < len(reactions) {
			at, err := pq.ParseTimestamp(time.UTC, r.Times[i])
			if err != nil {
				return nil, err
			}
			name := model.Like
			if r.Names != nil {
				name = r.Names[i]
			}
			reactions[i] = model.FeedReaction{
				Reaction: name, Private: slices.Contains(r.Private, name), Member: r.Members[i], ReactedAt: at.UTC(), Count: r.Counts[i],
			}
			item.Type, item.FeedReaction = model.ReactionRemoved, &reactions[i]
			if r.Deltas[i] > 0 {
				_, notify := slices.BinarySearch(r.Notify, int64(i))
				item.Type, item.Notify = model.ReactionAdded, &notify
			}
		}
		items = append(items, item)
	}
	return items, nil
}
