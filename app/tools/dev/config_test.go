package dev

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestServersTakeConsecutiveLoopbackPorts(t *testing.T) {
	for first, third := range map[string]string{
		"127.0.0.1:8080": "127.0.0.1:8082",
		"localhost:8080": "localhost:8082",
		"[::1]:8080":     "[::1]:8082",
		":8080":          "127.0.0.1:8082",
		"127.0.0.1:0":    "127.0.0.1:0",
	} {
		got, err := loopbackAfter(first, 2)
		require.NoError(t, err)
		assert.Equal(t, third, got)
	}
	for addr, cause := range map[string]string{
		"0.0.0.0:8080":    "loopback only",
		"[::]:8080":       "loopback only",
		"8080":            "not like",
		"127.0.0.1:http":  "must be a number",
		"127.0.0.1:65534": "up to 65533",
	} {
		_, err := loopbackAfter(addr, 2)
		assert.ErrorContains(t, err, cause, addr)
	}
}
