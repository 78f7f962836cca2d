package pg

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/lib/pq"

	"github.com/likelock/likelock/service/model"
)

// broken says whether err came from the connection and not from a statement.
func broken(err error) bool {
	if err == nil || errors.Is(err, model.ErrUnavailable) || errors.Is(err, model.ErrOutcomeUnknown) {
		return false // The last two are from another store, used inside the transaction.
	}
	if server := pq.As(err); server != nil {
		return server.Fatal()
	}
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}

// classify marks the errors from PostgreSQL that callers act on.
func classify(err error) error {
	code := pq.As(err).Code
	switch code {
	case "55P03", "40P01": // lock_not_available, deadlock_detected
		return fmt.Errorf("%w: %w", model.ErrBusy, err)
	case "LL001": // raised by likelock.check_epoch
		return model.ErrModeSwitched
	case "25006": // read_only_sql_transaction, as on a standby
		return fmt.Errorf("%w: PostgreSQL: %w", model.ErrUnavailable, err)
	}
	switch code.Class() {
	case "08", "53", "57", "58": // connection, resources, shutdown or timeout, system
		return fmt.Errorf("%w: PostgreSQL: %w", model.ErrUnavailable, err)
	}
	return err
}
