//go:build slow

package postgres

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/likelock/likelock/app/test/apptest"
	"github.com/likelock/likelock/app/test/stacktest"
)

func TestHostsThatAreSilentOrDownArePassedOver(t *testing.T) {
	t.Parallel()
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer silent.Close()
	direct := stacktest.Database(t)
	live, err := url.Parse(direct)
	require.NoError(t, err)

	hosts := strings.Join([]string{silent.Addr().String(), stacktest.Port(t).Addr(), live.Host}, ",")
	server := apptest.Serve(t, storesAt(t, strings.Replace(direct, live.Host, hosts, 1)+"&target_session_attrs=read-write"))
	assert.Equal(t, 1, server.Like(server.Create(board), "ann").LikeCount)
}

// issue makes a private CA, and a certificate that it signs for localhost. All three results are PEM.
func issue(t *testing.T) (authority, certificate, key string) {
	t.Helper()
	encode := func(kind string, der []byte, err error) string {
		require.NoError(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	end := time.Now().Add(time.Hour)
	root := &x509.Certificate{Subject: pkix.Name{CommonName: "private CA"}, NotAfter: end, IsCA: true, BasicConstraintsValid: true}
	sign := func(template *x509.Certificate) string {
		der, err := x509.CreateCertificate(rand.Reader, template, root, private.Public(), private)
		return encode("CERTIFICATE", der, err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	return sign(root), sign(&x509.Certificate{DNSNames: []string{"localhost"}, NotAfter: end}), encode("PRIVATE KEY", der, err)
}

func TestTLSChecksTheServerAsTheURLAsks(t *testing.T) {
	t.Parallel()
	postgres := stacktest.Postgres(t, "fsync=off")
	authority, certificate, key := issue(t)
	for setting, content := range map[string]string{"ssl_cert_file": certificate, "ssl_key_file": key} {
		path, err := postgres.WriteFile(setting, content)
		require.NoError(t, err)
		stacktest.Configure(t, postgres, setting, path)
	}
	stacktest.Configure(t, postgres, "ssl", "on")
	stranger, _, _ := issue(t)
	ours, theirs := filepath.Join(t.TempDir(), "ca.pem"), filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(ours, []byte(authority), 0o600))
	require.NoError(t, os.WriteFile(theirs, []byte(stranger), 0o600))
	at := func(host, query string) string {
		return fmt.Sprintf("postgresql://likelock:secret@%s:%d/postgres?%s", host, postgres.Port(), query)
	}

	for databaseURL, refusal := range map[string]string{
		at("localhost", "sslmode=verify-full&sslrootcert="+ours):                     "",
		at("localhost", "sslmode=verify-full&sslrootcert="+theirs):                   "unknown authority",
		at("localhost", "sslmode=verify-full"):                                       "sslrootcert",
		at("127.0.0.1", "sslmode=verify-full&sslrootcert="+ours):                     "cannot validate certificate for 127.0.0.1",
		at("127.0.0.1", "sslmode=require&channel_binding=prefer"):                    "",
		at("127.0.0.1", "sslmode=require&supa=base-pooler.x&pgbouncer=true"):         "",
		at("localhost", "sslmode=require&channel_binding=require&sslrootcert="+ours): "",
		at("localhost", "sslmode=require&channel_binding=require"):                   "channel_binding",
		at("localhost", "sslmode=disable&channel_binding=require"):                   "needs TLS",
	} {
		result := apptest.Command(t, "migrate", "--database-url", databaseURL)
		assert.Equal(t, refusal == "", result.Status == 0, "%s: %s", databaseURL, result.Stderr)
		assert.Contains(t, result.Stderr, refusal, databaseURL)
		assert.NotContains(t, result.Stderr, "secret")
	}

	// A hosted service's certificate comes from a CA that the system trusts.
	binary := apptest.Build(t)
	binary.Env = []string{"SSL_CERT_FILE=" + ours}
	server := binary.Serve(t, storesAt(t, at("localhost", "sslmode=require&channel_binding=require")))
	assert.Equal(t, 1, server.Like(server.Create(board), "ann").LikeCount)
	assert.Regexp(t, `level=WARN .*channel_binding.*verify-full`, server.Stderr())
}

func TestParametersOfOtherDriversAreIgnoredAndLogged(t *testing.T) {
	t.Parallel()
	database := stacktest.Database(t)
	server := apptest.Serve(t, storesAt(t, database+"&schema=public&gssencmode=disable"))
	assert.Equal(t, 1, server.Like(server.Create(board), "ann").LikeCount)
	assert.Regexp(t, `level=WARN .*schema`, server.Stderr())
	assert.Regexp(t, `level=WARN .*gssencmode`, server.Stderr())

	refused := apptest.Command(t, "migrate", "--database-url", database+"&gssencmode=require")
	assert.Contains(t, refused.Stderr, "needs GSSAPI encryption")
}
