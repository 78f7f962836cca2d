package postgres

import (
	"fmt"
	"time"

	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// Order is the order of a list of targets: the highest first, and ties by id. The zero value is by id alone.
type Order struct {
	// At most one of these is set. Count is a reaction or "views".
	Count   string
	Formula Formula
}

// Formula is an order that is worked out from a target's counts and its time of creation.
type Formula string

// The formulas. The SQL functions likelock.hot and likelock.best have the two that are not plain.
const (
	ByScore Formula = "score"
	ByHot   Formula = "hot"
	ByBest  Formula = "best"
	ByNew   Formula = "new"
)

// Formulas lists them all.
func Formulas() []Formula { return []Formula{ByScore, ByHot, ByBest, ByNew} }

// ranks is the SQL of an order. It has the kind as $1.
type ranks struct {
	// own is the rank of a row of stored_targets. once ends a query of that, so that it is worked out only once for each row.
	own, once string
	// index is a query for each target's id, key and rank, which an index has in order. It is empty for the order by id.
	index string
	// lags says that the index follows the rankings' queue, and lacksZeros that it has no target whose rank is 0.
	lags, lacksZeros bool
	// of is the rank at a position, as a parameter.
	of func(model.Position) any
}

func (o Order) ranks(spec *model.KindSpec) ranks {
	r := ranks{
		once: ` OFFSET 0`, lags: true, of: func(p model.Position) any { return p.Count },
		index: `SELECT id, target, ` + string(o.Formula) + ` AS rank FROM likelock.orders WHERE kind = $1`,
	}
	fraction := func(p model.Position) any { return p.Rank }
	score := sumOfCounts(spec, func(weight int64) int64 { return weight })
	switch {
	case o.Count != "":
		r.own, r.lacksZeros = countOf(o.Count), true
		r.index = `SELECT id, target, total AS rank FROM likelock.rankings
			WHERE kind = $1 AND total > 0 AND name = ` + pq.QuoteLiteral(o.Count)
	case o.Formula == ByScore:
		r.own = score
	case o.Formula == ByHot:
		r.own, r.of = fmt.Sprintf(`(SELECT likelock.hot(score, created_at, %v) FROM (SELECT %s OFFSET 0) AS own(score))`, spec.HotHours, score), fraction
	case o.Formula == ByBest:
		ups := sumOfCounts(spec, func(weight int64) int64 { return min(max(weight, 0), 1) })
		downs := sumOfCounts(spec, func(weight int64) int64 { return min(max(-weight, 0), 1) })
		r.own, r.of = fmt.Sprintf(`(SELECT likelock.best(ups, downs) FROM (SELECT %s, %s OFFSET 0) AS own(ups, downs))`, ups, downs), fraction
	case o.Formula == ByNew:
		return ranks{
			own: `created_at`, of: func(p model.Position) any { return storedTime(p.At) },
			index: `SELECT id, key AS target, created_at AS rank FROM likelock.stored_targets WHERE kind = $1 AND created_at >= $7`,
		}
	default:
		return ranks{own: `0::bigint`, of: r.of}
	}
	return r
}

// positionAt is the reverse of ranks.of.
func positionAt(rank any, id string) model.Position {
	p := model.Position{ID: id}
	switch rank := rank.(type) {
	case int64:
		p.Count = rank
	case float64:
		p.Rank = rank
	case time.Time: // lib/pq gives -infinity as bytes, which leaves the zero time.
		p.At = rank.UTC()
	}
	return p
}

// countOf is the count of a reaction, or of views, in a row of stored_targets.
func countOf(name string) string {
	if name == model.Views {
		return `view_count`
	}
	return `coalesce((counts ->> ` + pq.QuoteLiteral(name) + `)::bigint, 0)`
}

// sumOfCounts adds up the counts in such a row, each times the factor for its weight. Written out like this, it is
// several times as fast as a join with the weights.
func sumOfCounts(spec *model.KindSpec, factor func(weight int64) int64) string {
	sum := `0::bigint`
	for _, r := range spec.Reactions {
		if n := factor(r.Weight); n != 0 {
			sum += fmt.Sprintf(` + %d * %s`, n, countOf(r.Name))
		}
	}
	return sum
}
