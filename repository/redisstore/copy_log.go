package redisstore

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/likelock/likelock/service/model"
)

// Log is whole lines from a target's log in Redis. See Copies for the format.
type Log string

// Changes folds the log into what it removes and what it then adds. A member
// who unliked and liked again is in both, so that the like gets its new time.
func (l Log) Changes(target model.Target) (removed, added *model.Change, err error) {
	removed, added = &model.Change{Target: target}, &model.Change{Target: target}
	var (
		unliked  map[string]bool
		position map[string]int // of each member's latest like, once there is an unlike to cancel one
	)
	if strings.Contains(string(l), "\n-") {
		position = map[string]int{}
	}
	for line := range strings.Lines(string(l)) {
		text := strings.TrimSuffix(line[1:], "\n")
		number, member, _ := strings.Cut(text, " ")
		n, numberErr := strconv.ParseInt(number, 10, 64)
		switch {
		case line[0] == '=' && numberErr == nil:
			added.Views += n
		case (line[0] == '+' || line[0] == '*') && numberErr == nil && member != "":
			if position != nil {
				position[member] = len(added.Members)
			}
			like := likeOf(member, model.React, time.UnixMicro(n))
			if line[0] == '*' {
				like.Reactions[0].Timing = model.TimeGiven
			}
			added.Members = append(added.Members, like)
		case line[0] == '-' && text != "":
			if at, ok := position[text]; ok {
				added.Members[at].Reactions = nil
			}
			if unliked == nil {
				unliked = map[string]bool{}
			}
			if !unliked[text] {
				unliked[text] = true
				removed.Members = append(removed.Members, likeOf(text, model.Unreact, time.Time{}))
			}
		default:
			return nil, nil, fmt.Errorf("the log of %q in Redis is damaged: line %.40q", target.ID, line)
		}
	}
	return removed, added, nil
}

func likeOf(member string, effect model.Effect, at time.Time) model.MemberChange {
	return model.MemberChange{ID: member, Reactions: []model.ReactionChange{{Name: model.Like, Effect: effect, At: at}}}
}
