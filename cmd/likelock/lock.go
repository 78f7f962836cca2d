package main

import (
	"context"
	"os"

	"github.com/likelock/likelock/app"
)

type lockCommand struct {
	Show    lockShowCommand    `cmd:"" help:"Print who holds a target's lock, for how much longer, and how many wait."`
	Release lockReleaseCommand `cmd:"" help:"Take a target's lock from a holder that is stuck."`
}

type lockShowCommand struct{ app.TargetLock }

func (c *lockShowCommand) Run(ctx context.Context) error { return c.Show(ctx, os.Stdout) }

type lockReleaseCommand struct{ app.TargetLock }

func (c *lockReleaseCommand) Run(ctx context.Context) error { return c.Release(ctx, os.Stdout) }
