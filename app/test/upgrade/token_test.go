//go:build upgrade

package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/stacktest"
	"github.com/likelock/likelock/lock"
)

// tokenProgram prints a fencing token. The verb is the options of its Locker.
const tokenProgram = `package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"
	"github.com/likelock/likelock/lock"
)

func main() {
	held, err := lock.New(redis.NewClient(&redis.Options{Addr: os.Args[1]}), %s).Acquire(context.Background(), "order:42")
	if err != nil {
		log.Fatal(err)
	}
	defer held.Release()
	token, err := held.NextToken()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(token)
}`

func TestFencingTokensGoOnGrowing(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		from       version
		oldOptions string
		options    []lock.Option
	}{
		"format 1":          {from: format1},
		"format 2":          {from: format2},
		"format 2 prefixed": {format2, `lock.WithPrefix("shop:")`, []lock.Option{lock.WithPrefix("shop:")}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			redis := stacktest.Redis(t)
			client, drawOld := stacktest.RedisClient(t, redis), buildTokenProgram(t, test.from, test.oldOptions)
			drawOld(redis.Addr())

			// The counter is put ahead of Redis's clock, which would otherwise make tokens grow by itself.
			counters, ahead := client.Keys(t.Context(), "*token*").Val(), time.Now().Add(time.Hour).UnixMicro()
			require.Len(t, counters, 1)
			require.NoError(t, client.Set(t.Context(), counters[0], ahead, time.Hour).Err())
			last := drawOld(redis.Addr())
			require.Greater(t, last, ahead)

			locker := lock.New(client, test.options...)
			defer locker.Close()
			held, err := locker.Acquire(t.Context(), "order:42")
			require.NoError(t, err)
			token, err := held.NextToken()
			require.NoError(t, err)
			assert.Greater(t, token, last)
			require.NoError(t, held.Release())
		})
	}
}

// buildTokenProgram builds it with the lock package of a release, and gives a function that runs it.
func buildTokenProgram(t *testing.T, from version, options string) func(addr string) int64 {
	source := from.source(t)
	require.NoError(t, os.WriteFile(filepath.Join(source, "token.go"), fmt.Appendf(nil, tokenProgram, options), 0o600))
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-w", "-o", "token", "token.go")
	build.Dir = source
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return func(addr string) int64 {
		output, err := exec.CommandContext(t.Context(), filepath.Join(source, "token"), addr).CombinedOutput()
		require.NoError(t, err, "%s", output)
		token, err := strconv.ParseInt(string(output), 10, 64)
		require.NoError(t, err)
		return token
	}
}
