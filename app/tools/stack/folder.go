package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/likelock/likelock/service/background"
)

const pollInterval = 10 * time.Millisecond

// folder is where one server keeps its files.
type folder struct {
	path      string              // as this process reaches it
	childPath string              // as the server reaches it
	owner     *syscall.Credential // whom the server runs as; nil for the current user
}

func makeFolder(dir string) (folder, error) {
	path, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err != nil {
		return folder{}, fmt.Errorf("make the data folder: %w", err)
	}
	return folder{path: path, childPath: path}, nil
}

// dropRoot picks another user for a server that refuses to run as root: the
// folder's owner, or else postgres or nobody, who is then given the folder.
func (f *folder) dropRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	var stat syscall.Stat_t
	if err := syscall.Stat(f.path, &stat); err != nil {
		return fmt.Errorf("find the owner of %s: %w", f.path, err)
	}
	f.childPath = pathForOtherUser(f.path)
	f.owner = &syscall.Credential{Uid: stat.Uid, Gid: stat.Gid}
	if stat.Uid != 0 {
		return nil
	}

	account, err := user.Lookup("postgres")
	if err != nil {
		account, err = user.Lookup("nobody")
	}
	if err != nil {
		return fmt.Errorf("PostgreSQL does not run as root, and there is no user postgres or nobody: %w", err)
	}
	uid, uidErr := strconv.Atoi(account.Uid)
	gid, gidErr := strconv.Atoi(account.Gid)
	if err := errors.Join(uidErr, gidErr); err != nil {
		return fmt.Errorf("read the ids of user %s: %w", account.Username, err)
	}
	f.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return os.Chown(f.path, uid, gid)
}

// lock waits until no process of an earlier run uses the folder. The lock lasts
// until the file is closed here and in every process that inherited it.
func (f *folder) lock(ctx context.Context) (*os.File, error) {
	dir, err := os.Open(f.path)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return dir, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(fmt.Errorf("lock %s: %w", f.path, err), dir.Close())
		}
		if !background.Sleep(ctx, pollInterval) {
			return nil, errors.Join(fmt.Errorf("another server still uses %s: %w", f.path, ctx.Err()), dir.Close())
		}
	}
}

// write saves a file that the server can read.
func (f *folder) write(name, content string) error {
	path := filepath.Join(f.path, name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		return err
	}
	return f.give(path)
}

// copyIn copies the folder source to one that only the server can read.
func (f *folder) copyIn(name, source string) error {
	target := filepath.Join(f.path, name)
	if err := os.Mkdir(target, 0o700); err != nil {
		return err
	}
	if err := os.CopyFS(target, os.DirFS(source)); err != nil {
		return err
	}
	return filepath.WalkDir(target, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return f.give(path)
	})
}

// give makes the server's user the owner of path.
func (f *folder) give(path string) error {
	if f.owner == nil {
		return nil
	}
	return os.Chown(path, int(f.owner.Uid), int(f.owner.Gid))
}
