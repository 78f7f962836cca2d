//go:build deploy

package deploy

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestComposeAcceptsTheFileAndItsSettingsStartAServer(t *testing.T) {
	t.Parallel()
	compose := func(secrets string) *exec.Cmd {
		return stacktest.Command(t, "docker-compose", "--file", shipped+"/compose.yaml", "--env-file", save(t, ".env", secrets), "config", "--format=json")
	}
	assert.Contains(t, failure(t, compose("DB_PASSWORD=word\n")), "API_KEY")

	var project struct {
		Services map[string]struct {
			Environment map[string]string
			Volumes     []struct{ Source string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(output(t, compose("API_KEY="+apptest.APIKey+"\nDB_PASSWORD=word\n"))), &project))
	proxyConfig := read(t, project.Services["proxy"].Volumes[0].Source)
	for _, name := range []string{"likelock1", "likelock2"} {
		assert.Contains(t, project.Services, name)
		assert.Contains(t, proxyConfig, " "+name+":8080\n")
	}

	binary, stores := apptest.Build(t), apptest.NewStores(t)
	for name, value := range project.Services["likelock2"].Environment {
		binary.Env = append(binary.Env, name+"="+value)
	}
	server := binary.Serve(t, stores, "--database-url", stores.DatabaseURL, "--redis-url", stores.RedisURL, "--metrics-listen", stacktest.Port(t).Addr())
	assert.Equal(t, 1, server.Like(server.Create(apptest.Board("15")), "ann").LikeCount)
}

func TestSystemdAcceptsTheUnitAndFindsItHardened(t *testing.T) {
	t.Parallel()
	unit := save(t, "likelock.service", adapted(t, "likelock.service", "/usr/local/bin/likelock", apptest.Build(t).Path))
	// A setting that systemd does not know is only a warning.
	warnings, err := stacktest.Command(t, "systemd-analyze", "verify", "--man=no", unit).CombinedOutput()
	require.NoError(t, err, "%s", warnings)
	assert.NotContains(t, string(warnings), "likelock.service")

	// The threshold is in tenths: an exposure of 1.5 at most, where 10 is no protection.
	security := func(unit string) *exec.Cmd {
		return stacktest.Command(t, "systemd-analyze", "security", "--offline=true", "--threshold=15", unit)
	}
	report := output(t, security(unit))
	t.Log(report[max(0, strings.LastIndex(report, "Overall")):])
	assert.Contains(t, failure(t, security(save(t, "bare.service", "[Service]\nExecStart=/bin/true\n"))), "UNSAFE")
}

// startKubernetes runs an API server with no nodes, and gives a kubectl for it.
func startKubernetes(t *testing.T) (kubectl func(args ...string) *exec.Cmd) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	encoded, err := x509.MarshalECPrivateKey(key)
	require.NoError(t, err)
	keyFile := save(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded})))

	port, certificates, token := stacktest.Port(t), t.TempDir(), rand.Text()
	stacktest.Listening(t, stacktest.Command(t, "kube-apiserver", "--etcd-servers=http://"+stacktest.Etcd(t),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+strconv.Itoa(port.Number), "--cert-dir="+certificates,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file="+save(t, "tokens.csv", token+",test,1,system:masters\n"), "--authorization-mode=RBAC",
		"--service-account-issuer=test", "--service-account-key-file="+keyFile, "--service-account-signing-key-file="+keyFile), port.Addr())

	kubectl = func(args ...string) *exec.Cmd {
		return stacktest.Command(t, "kubectl", append([]string{
			"--server=https://" + port.Addr(), "--certificate-authority", filepath.Join(certificates, "apiserver.crt"), "--token", token,
		}, args...)...)
	}
	require.Eventually(t, func() bool { return kubectl("get", "--raw=/readyz").Run() == nil }, 3*apptest.Patience, 20*poll)
	return kubectl
}

func TestKubernetesAdmitsTheManifestsUnderItsRestrictedPolicy(t *testing.T) {
	t.Parallel()
	kubectl := startKubernetes(t)
	output(t, kubectl("create", "--filename", save(t, "namespace.yaml",
		`{apiVersion: v1, kind: Namespace, metadata: {name: site, labels: {pod-security.kubernetes.io/warn: restricted}}}`)))
	apply := func(changes ...string) *exec.Cmd {
		return kubectl("apply", "--namespace=site", "--dry-run=server", "--validate=strict", "--warnings-as-errors",
			"--filename", save(t, "kubernetes.yaml", adapted(t, "kubernetes.yaml", changes...)))
	}
	assert.Contains(t, failure(t, apply("readinessProbe", "readynessProbe")), "unknown field")
	assert.Contains(t, failure(t, apply("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true")), "PodSecurity")
	assert.Equal(t, 3, strings.Count(output(t, apply()), "/likelock created"))
}
