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
		return false // The last two are from a COMMIT, or from another store.
	}
	if server := pq.As(err); server != nil {
		return server.Fatal()
	}
	var network net.Error
	return errors.As(err, &network) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, sql.ErrConnDone) ||
		errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, context.Canceled)
}

// refused says whether err, the answer to a COMMIT, proves that the transaction
// was rolled back, as when a deferred constraint or trigger fails. PostgreSQL
// raises no ERROR once it has committed. A FATAL may follow a commit, and so may
// an error that a pooler makes up when it loses its own connection.
func refused(err error) bool {
	// The severity's name may be translated. But lib/pq returns the server's
	// error only if the session went on, which it does not after a FATAL.
	server := pq.As(err)
	if server == nil || len(server.Code) != 5 || server.Code == "40003" { // statement_completion_unknown
		return false
	}
	switch server.Code.Class() {
	case "08", "57", "58", "XX": // connection, shutdown or timeout, system, internal
		return false
	}
	return true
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
