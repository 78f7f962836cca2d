//go:build slow

package e2e

import "testing"

func (s suite) TestEightThousandLikesGiveEightThousand(t *testing.T, kind string) {
	target := s.create(kind)
	expectEachCountOnce(t, likeCounts(s.likeAll(target, 8000, 64)))
	s.expectLikes(target, 8000)
}
