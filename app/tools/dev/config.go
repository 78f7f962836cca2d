package dev

import (
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"

	"github.com/likelock/likelock/app"
)

const (
	maxServers = 16
	// guestRate is generous, since every visitor of dev comes from one address.
	guestRate = "1000/1h"
)

// Config is the flags of `likelock dev`: its own, and those of serve.
type Config struct {
	Servers int    `default:"1"         help:"Run this many servers, on consecutive ports."`
	DataDir string `default:".likelock" help:"Keep the data in this folder between runs." type:"path"`
	Empty   bool   `help:"Create no samples, as for your own data."`

	Serve app.Config `embed:""`
}

// Validate checks what dev adds to the rules of serve. kong calls it.
func (c Config) Validate() error {
	if c.Servers < 1 || c.Servers > maxServers {
		return fmt.Errorf("--servers must be from 1 to %d", maxServers)
	}
	_, err := c.server(c.Servers - 1)
	return err
}

// server gives the configuration of server i, counted from 0.
func (c Config) server(i int) (cfg app.Config, err error) {
	cfg = c.Serve
	cfg.APIKey = slices.Concat(cfg.APIKey, []string{apiKey})
	// The demo page shows its counts to a visitor, and takes their click.
	cfg.Public = slices.Concat(cfg.Public, []string{"reads"})
	if cfg.Guests == "off" {
		cfg.Guests = guestRate
	}
	if cfg.Listen, err = loopbackAfter(cfg.Listen, i); err != nil {
		return cfg, fmt.Errorf("--listen: %w", err)
	}
	return cfg, nil
}

// loopbackAfter gives the address n ports after addr. Port 0 stays "any free port".
func loopbackAfter(addr string, n int) (string, error) {
	host, portText, err := net.SplitHostPort(addr)
	if err != nil {
		return "", fmt.Errorf("%q is not like 127.0.0.1:8080", addr)
	}
	if host == "" {
		host = "127.0.0.1"
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("dev listens on loopback only, since everyone knows its API key; use serve for %s", host)
	}
	port, err := strconv.Atoi(portText)
	if err != nil || port < 0 || port > math.MaxUint16-n {
		return "", fmt.Errorf("the port must be a number up to %d", math.MaxUint16-n)
	}
	if port != 0 {
		port += n
	}
	return net.JoinHostPort(host, strconv.Itoa(port)), nil
}
