package stack

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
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
	claim  net.PacketConn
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
func (p *Port) Release() { _ = p.claim.Close() }
