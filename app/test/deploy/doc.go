// Package deploy tests the files in docs/deploy, the image and the archives, each with
// its own programs. The tests have the tag deploy, and `make test-deploy` runs them.
//
// These are run:
//
//   - The amd64 image of `make image` is unpacked by skopeo and umoci. Its binary then runs as its user, with its
//     files as the root. No container runtime runs it, and the arm64 image is not built.
//   - HAProxy and nginx pass likes, streams and large batches to two servers, and lose no request while one stops.
//   - promtool shows that each alert fires, and that none does in health.
//
// These are only checked:
//
//   - docker-compose accepts compose.yaml, and a server starts with its settings.
//   - systemd-analyze verifies likelock.service, and rates its exposure. systemd never starts it.
//   - A real API server admits kubernetes.yaml in a dry run, at the restricted pod security level.
//   - The Dockerfile is never built. Its user, variables, port and command are compared with those of the image.
//
// It is not for other programs to import.
package deploy
