//go:build slow

package pg_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/service/model"
)

func TestCallsFailInTheSameWayBehindPgBouncer(t *testing.T) {
	t.Parallel()
	checkCallErrors(newCounter(t, stacktest.PgBouncer(t, stacktest.Database(t))))
}

func TestACallThatRunsTooLongIsNotApplied(t *testing.T) {
	t.Parallel()
	c := newCounter(t, stacktest.Database(t))
	_, err := c.bump(`PERFORM pg_sleep(60)`, `NULL`)
	assert.ErrorIs(t, err, model.ErrUnavailable)
	c.expectBumpTo(2)
}
