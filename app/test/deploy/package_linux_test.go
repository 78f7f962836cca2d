//go:build deploy

package deploy

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

const version = "v9.8.7"

// pack runs a make target for this machine's platform alone, and gives the folder of its results.
// The tests that call it take turns, so that they share one compilation.
func pack(t *testing.T, target string) string {
	dist := t.TempDir()
	output(t, exec.CommandContext(t.Context(), "make", "-C", root, target, "VERSION="+version, "PLATFORMS=linux/"+runtime.GOARCH, "DIST="+dist))
	return dist
}

func TestAnArchiveMatchesItsChecksumAndCarriesTheFiles(t *testing.T) {
	dist, name := pack(t, "dist"), "likelock-"+version+"-linux-"+runtime.GOARCH
	check := stacktest.Command(t, "sha256sum", "--check", "--strict", "SHA256SUMS")
	check.Dir = dist
	assert.Equal(t, name+".tar.gz: OK\n", output(t, check))

	output(t, stacktest.Command(t, "tar", "-C", dist, "-xzf", filepath.Join(dist, name+".tar.gz")))
	assert.Equal(t, "likelock "+version+"\n", output(t, stacktest.Command(t, filepath.Join(dist, name, "likelock"), "version")))
	for _, file := range []string{"README.md", "LICENSE", "docs/deploying.md", "docs/deploy/likelock.service", "docs/deploy/alerts.yml"} {
		assert.Equal(t, read(t, root, file), read(t, dist, name, file))
	}
}

// image is an unpacked image.
type image struct {
	files  string
	Config struct {
		User                 string
		Env, Entrypoint, Cmd []string
		ExposedPorts         map[string]any
	}
}

func unpack(t *testing.T, archive string) (img image) {
	dir := t.TempDir()
	// skopeo checks each digest, and picks this machine's platform from the index.
	output(t, stacktest.Command(t, "skopeo", "copy", "oci-archive:"+archive, "oci:"+dir+"/layout:picked"))
	require.NoError(t, json.Unmarshal([]byte(output(t, stacktest.Command(t, "skopeo", "inspect", "--config", "oci:"+dir+"/layout:picked"))), &img))
	img.files = dir + "/files"
	output(t, stacktest.Command(t, "umoci", "raw", "unpack", "--rootless", "--image", dir+"/layout:picked", img.files))
	return img
}

// command runs the image's entrypoint as its user, with its files as the root and no others.
func (img image) command(t *testing.T, env []string, args ...string) *exec.Cmd {
	var uid, gid int
	_, err := fmt.Sscanf(img.Config.User, "%d:%d", &uid, &gid)
	require.NoError(t, err)
	require.NotZero(t, uid)

	cmd := exec.CommandContext(t.Context(), img.Config.Entrypoint[0], args...)
	cmd.Dir, cmd.Env = "/", slices.Concat(img.Config.Env, env)
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: img.files}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
		return cmd
	}
	// Anyone else needs a user namespace to change the root.
	cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
	cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: os.Geteuid(), Size: 1}}
	cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: os.Getegid(), Size: 1}}
	return cmd
}

func TestTheImageServesFromItsFilesAlone(t *testing.T) {
	img := unpack(t, filepath.Join(pack(t, "image"), "likelock-image.tar"))
	assert.True(t, x509.NewCertPool().AppendCertsFromPEM([]byte(read(t, img.files, "etc/ssl/certs/ca-certificates.crt"))))
	assert.Equal(t, "likelock "+version+"\n", output(t, img.command(t, nil, "version")))

	stores, addr := apptest.NewStores(t), stacktest.Port(t).Addr()
	env := append(stores.Env(), "LIKELOCK_LISTEN="+addr, "LIKELOCK_API_KEY="+apptest.APIKey)
	assert.Contains(t, failure(t, img.command(t, env, "healthcheck")), "refused")
	server := stacktest.Listening(t, img.command(t, env, img.Config.Cmd...), addr)
	client := apptest.NewClient(t, "http://"+addr)
	assert.Equal(t, 1, client.Like(client.Create(apptest.Board("15")), "ann").LikeCount)
	output(t, img.command(t, env, "healthcheck"))

	// An import needs the time zones, and a folder for temporary files.
	load := img.command(t, env, "import", "board-likes", "-", "--timezone=Asia/Tokyo")
	load.Stdin = strings.NewReader("board_id,member_id,liked_at\n15,bob,2020-01-01 09:00:00\n")
	output(t, load)
	assert.Contains(t, string(client.Get("/api/v1/boards/15/likes").Body), "2020-01-01T00:00:00")
	require.NoError(t, server.Stop(syscall.SIGTERM, apptest.Patience))

	// The Dockerfile needs a daemon and a base image, so it is only held against this image.
	dockerfile := read(t, shipped, "Dockerfile")
	lines := []string{"USER " + img.Config.User, fmt.Sprintf("ENTRYPOINT %q", img.Config.Entrypoint), fmt.Sprintf("CMD %q", img.Config.Cmd)}
	for _, variable := range img.Config.Env {
		lines = append(lines, "ENV "+variable)
	}
	for port := range img.Config.ExposedPorts {
		lines = append(lines, "EXPOSE "+port)
	}
	for _, line := range lines {
		assert.Contains(t, dockerfile, "\n"+line+"\n")
	}
}
