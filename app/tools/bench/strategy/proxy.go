package strategy

import (
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"time"

	"github.com/likelock/likelock/app/tools/delay"
)

// Proxy is a delay before a store. It gets a process of its own, because in the
// load generator's it would wait its turn behind hundreds of goroutines.
type Proxy struct {
	Store string // host:port
	Delay time.Duration
}

// serve answers with the proxy's address, and runs it until the orders end.
func (p Proxy) serve(orders *json.Decoder, answers *json.Encoder) error {
	runtime.GOMAXPROCS(1) // A second thread would spin, on cores that the servers need.
	proxy, err := delay.Start(p.Store, p.Delay)
	if err != nil {
		return err
	}
	defer proxy.Stop()
	if err := answers.Encode(proxy.Addr()); err != nil {
		return err
	}
	if err := orders.Decode(new(Order)); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("a proxy takes no orders"), err)
	}
	return nil
}
