package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Linux and macOS give outgoing connections ports from 32768 up, so none of
// them can take the port of a server that is down for a moment.
const (
	portLow   = 12000
	portHigh  = 32000
	portTries = 100
)

// Port is a free TCP port on loopback that no other user of this package, in
// any process, will pick. The claim is a UDP socket of the same number, which
// lasts until Release or until the Port is garbage collected.
type Port struct {
	Number int
	claim  net.PacketConn // nil for the port of an earlier run
}

// ReservePort picks a Port.
func ReservePort() (*Port, error) {
	var err error
	for range portTries {
		port := &Port{Number: portLow + rand.IntN(portHigh-portLow)}
		if port.claim, err = net.ListenPacket("udp", port.Addr()); err != nil {
			continue
		}
		var probe net.Listener
		if probe, err = net.Listen("tcp", port.Addr()); err == nil {
			return port, probe.Close()
		}
		port.Release()
	}
	return nil, fmt.Errorf("find a free port on loopback: %w", err)
}

// Addr is the port as host:port.
func (p *Port) Addr() string { return "127.0.0.1:" + strconv.Itoa(p.Number) }

// Release lets others pick the port.
func (p *Port) Release() {
	if p.claim != nil {
		_ = p.claim.Close()
	}
}

// portFile records a server's port in its folder, so that its URL stays good from run to run.
const portFile = "port"

// port gives the port that the folder records. For a new folder, it picks and records one.
func (f *folder) port() (*Port, error) {
	path := filepath.Join(f.path, portFile)
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		port, err := ReservePort()
		if err != nil {
			return nil, err
		}
		return port, f.write(portFile, strconv.Itoa(port.Number)+"\n")
	}
	if err != nil {
		return nil, err
	}
	number, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 16)
	if err != nil || number == 0 {
		return nil, fmt.Errorf("%s must hold a port's number; delete it to get a new port", path)
	}
	return &Port{Number: int(number)}, nil
}

// checkFree fails if another program has taken the port of an earlier run. The probe of the new
// server would reach that program, and its data would be used. The folder must be locked.
func (f *folder) checkFree(ctx context.Context, port *Port) error {
	if port.claim != nil {
		return nil
	}
	if conn, err := new(net.Dialer).DialContext(ctx, "tcp", port.Addr()); err == nil {
		_ = conn.Close()
		return fmt.Errorf("another program listens on %s: stop it, or delete %s to get a new port",
			port.Addr(), filepath.Join(f.path, portFile))
	}
	return nil
}
