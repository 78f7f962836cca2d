package strategy

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/gin-gonic/gin"
	"github.com/lib/pq"
)

// readPage gives the counts of the boards $1, and whether the member $2 likes each. OFFSET 0 makes that one look
// into the index for each board. A join, or a plain EXISTS, reads all of the member's likes and takes longer.
const readPage = `
	SELECT id, like_count, EXISTS (SELECT FROM rival.board_likes WHERE member_id = $2 AND board_id = id OFFSET 0)
	FROM rival.boards WHERE id = ANY ($1)`

// pageEntry has only those fields of likelock's reply that a page of likes needs, which spares the rival the others.
type pageEntry struct {
	ID        string `json:"id"`
	Reactions struct {
		Like int64 `json:"like"`
	} `json:"reactions"`
	Mine []string `json:"mine,omitempty"`
}

// servePage answers GET /counts?target=board:1&target=board:2 with one prepared query.
func (d *database) servePage(c *gin.Context) {
	ids := c.QueryArray("target")
	for i, target := range ids {
		ids[i] = strings.TrimPrefix(target, "board:")
	}
	entries, err := d.page(context.Background(), ids, c.GetHeader(memberHeader))
	if err != nil {
		refuse(c, http.StatusInternalServerError, "internal", err.Error())
		return
	}
	c.JSON(http.StatusOK, struct {
		Targets []pageEntry `json:"targets"`
	}{entries})
}

// page gives the boards in the order of ids, without the unknown ones.
func (d *database) page(ctx context.Context, ids []string, member string) ([]pageEntry, error) {
	rows, err := d.statements[readPage].QueryContext(ctx, pq.StringArray(ids), member)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	entries, like := make([]pageEntry, len(ids)), []string{"like"}
	var entry pageEntry
	var liked bool
	for rows.Next() {
		if err := rows.Scan(&entry.ID, &entry.Reactions.Like, &liked); err != nil {
			return nil, err
		}
		entry.Mine = nil
		if liked {
			entry.Mine = like
		}
		entries[slices.Index(ids, entry.ID)] = entry
	}
	return slices.DeleteFunc(entries, func(e pageEntry) bool { return e.ID == "" }), rows.Err()
}
