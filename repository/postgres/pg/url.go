package pg

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/lib/pq"
)

// errURL replaces the parsers' own errors, which quote the URL, password and all.
var errURL = errors.New("want postgres://user:password@host:5432/database, with special characters percent-encoded")

// urlParts cuts a URL into what comes before its hosts, the hosts, and the rest.
var urlParts = regexp.MustCompile(`(?s)^(postgres(?:ql)?://(?:[^/?#]*@)?)([^/?#]*)(.*)$`)

// foreignParameters are in the URLs of hosted services, for other drivers.
// lib/pq would send them to PostgreSQL as settings, and be refused.
var foreignParameters = []string{
	"keepalives", "keepalives_idle", "keepalives_interval", "keepalives_count", "tcp_user_timeout", "sslcompression",
	"pgbouncer", "supa", "connection_limit", "pool_timeout", "schema", "socket_timeout", "statement_cache_size",
	"gssencmode", "gssdelegation", "gsslib",
}

// parseURL reads a URL as libpq would. warnings says where likelock departs from it.
func parseURL(rawURL string) (config pq.Config, warnings []string, err error) {
	parts := urlParts.FindStringSubmatch(rawURL)
	if parts == nil {
		return config, nil, errURL
	}
	u, err := url.Parse(parts[1] + "host" + parts[3])
	if err != nil {
		return config, nil, errURL
	}
	query := u.Query()
	if err := moveHosts(parts[2], query); err != nil {
		return config, nil, err
	}
	if query.Get("gssencmode") == "require" {
		return config, nil, errors.New("gssencmode=require needs GSSAPI encryption, which the driver lacks; use sslmode=verify-full")
	}
	for _, name := range foreignParameters {
		if query.Has(name) {
			query.Del(name)
			warnings = append(warnings, "the database URL's "+name+" is for another driver, and is ignored")
		}
	}
	binding := query.Get("channel_binding")
	query.Del("channel_binding")

	u.Host, u.Path, u.RawQuery = "", cmp.Or(u.Path, "/"), query.Encode()
	if config, err = pq.NewConfig(u.String()); err != nil {
		return config, nil, err
	}
	warning, err := replaceChannelBinding(binding, &config)
	if warning != "" {
		warnings = append(warnings, warning)
	}

	// A statement with arguments then takes one round trip. With two, a pooler
	// could send the second to another connection.
	config.BinaryParameters = true
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, statementLimit)
	config.ApplicationName = cmp.Or(config.ApplicationName, "likelock")
	if len(config.Multi) > 0 {
		config.TargetSessionAttrs = cmp.Or(config.TargetSessionAttrs, pq.TargetSessionAttrsReadWrite)
	}
	return config, warnings, err
}

// moveHosts turns "a:5432,b:5433" into the parameters host and port, the only
// place where lib/pq reads a list. Parameters that are there already win.
func moveHosts(list string, query url.Values) error {
	var hosts, ports []string
	for entry := range strings.SplitSeq(list, ",") {
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host, port, err = net.SplitHostPort(entry + ":")
		}
		if err == nil {
			host, err = url.PathUnescape(host)
		}
		if _, portErr := strconv.ParseUint(cmp.Or(port, "0"), 10, 16); err != nil || portErr != nil {
			return errURL
		}
		hosts, ports = append(hosts, host), append(ports, port)
	}
	if !query.Has("host") {
		query.Set("host", strings.Join(hosts, ","))
	}
	if !query.Has("port") && strings.Join(ports, "") != "" { // Otherwise PGPORT applies.
		for i := range ports {
			ports[i] = cmp.Or(ports[i], "5432")
		}
		query.Set("port", strings.Join(ports, ","))
	}
	return nil
}

// replaceChannelBinding stands in for channel binding, which lib/pq lacks. Its
// purpose is to prove that nobody sits between client and server, and a check of
// the server's certificate proves the same.
func replaceChannelBinding(binding string, config *pq.Config) (warning string, err error) {
	switch {
	case binding == "" || binding == "disable" || binding == "prefer":
		return "", nil
	case binding != "require":
		return "", fmt.Errorf("channel_binding must be disable, prefer or require, not %q", binding)
	case config.SSLMode == pq.SSLModeDisable:
		return "", errors.New("channel_binding=require needs TLS, which sslmode=disable turns off")
	case config.SSLMode != pq.SSLModeVerifyCA || config.SSLRootCert == "":
		config.SSLMode = pq.SSLModeVerifyFull
	}
	return "the driver has no channel_binding, so it checks the server's certificate instead, with sslmode=" + string(config.SSLMode), nil
}
