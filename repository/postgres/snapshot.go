package postgres

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// lineFields is how many fields a line has. The last is the tags, which have tabs between them too.
const lineFields = 13

// parseLine reads what the SQL function likelock.line has made of a target's row.
func parseLine(line string) (s model.Snapshot, err error) {
	var f [lineFields]string
	f[lineFields-1] = line
	for i := range lineFields - 1 {
		var more bool
		if f[i], f[lineFields-1], more = strings.Cut(f[lineFields-1], "\t"); !more {
			return s, fmt.Errorf("a target's row is damaged: %.80q", line)
		}
	}
	s = model.Snapshot{
		Target: model.Target{Kind: model.Kind(f[0]), ID: f[1]}, State: model.State(f[4]), OwnState: model.State(f[5]),
		Parent: model.Target{Kind: model.Kind(f[8]), ID: f[9]}, Owner: f[10],
	}
	// These come from bigints, so they are numbers.
	s.Key, _ = strconv.ParseInt(f[2], 10, 64)
	s.Version, _ = strconv.ParseInt(f[3], 10, 64)
	s.Views, _ = strconv.ParseInt(f[6], 10, 64)
	if created, _ := strconv.ParseInt(f[11], 10, 64); created != 0 {
		s.CreatedAt = time.UnixMicro(created).UTC()
	}
	if f[12] != "" {
		s.Tags = strings.Split(f[12], "\t")
	}
	if s.Counts, err = parseCounts(f[7]); err != nil {
		return s, fmt.Errorf("the counts of %s %q are damaged; likelock verify --repair corrects them: %w", s.Kind, s.ID, err)
	}
	return s, nil
}

// parseCounts reads an object as jsonb prints it: {"up": 3, "down": 1}. No reaction's name has a comma, or a
// character that JSON escapes. encoding/json would take a quarter of a lookup's time in the server.
func parseCounts(text string) (map[string]int64, error) {
	if text == "{}" {
		return nil, nil
	}
	counts := map[string]int64{}
	for pair := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(text, `{"`), "}"), `, "`) {
		name, number, _ := strings.Cut(pair, `": `)
		count, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return nil, err
		}
		counts[name] = count
	}
	return counts, nil
}

// parseLines reads the result of a query that selects lines.
func parseLines(lines []string) ([]*model.Snapshot, error) {
	snapshots := make([]*model.Snapshot, len(lines))
	for i, line := range lines {
		s, err := parseLine(line)
		if err != nil {
			return nil, err
		}
		snapshots[i] = &s
	}
	return snapshots, nil
}

// nextLine takes the first line off text.
func nextLine(text *string) (line string) {
	line, *text, _ = strings.Cut(*text, "\n")
	return line
}

// parseMine reads a member's reactions, which have commas between them.
func parseMine(line string) []string {
	if line == "" {
		return nil
	}
	names := strings.Split(strings.TrimPrefix(line, ","), ",")
	slices.Sort(names)
	return names
}

// columns turns targets into two parameters.
func columns(targets []model.Target) (kinds, ids textArray) {
	kinds, ids = make(textArray, len(targets)), make(textArray, len(targets))
	for i, target := range targets {
		kinds[i], ids[i] = string(target.Kind), target.ID
	}
	return kinds, ids
}

// keysOf lists the keys of rows.
func keysOf(rows []*model.Snapshot) pq.Int64Array {
	keys := make(pq.Int64Array, len(rows))
	for i, row := range rows {
		keys[i] = row.Key
	}
	return keys
}

// storedTime spells a time for PostgreSQL. The zero time is -infinity.
func storedTime(at time.Time) string {
	if at.IsZero() {
		return "-infinity"
	}
	return at.UTC().Format(time.RFC3339Nano)
}
