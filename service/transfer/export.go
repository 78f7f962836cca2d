package transfer

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/repository/postgres/pg"
	"github.com/likelock/likelock/service/transfer/spool"
)

// A backup's first line names its format, its version and its site, and its last counts the records between.
const (
	backupFormat = "likelock-backup"
	endRecord    = "end"
)

// Export writes a backup of all that PostgreSQL holds, and returns its number
// of records. The snapshot goes to a temporary file first, so a slow reader of
// out keeps no transaction open, and a failure to read writes nothing.
func Export(ctx context.Context, db *pg.DB, out io.Writer, progress Progress) (int64, error) {
	file, err := spool.New()
	if err != nil {
		return 0, err
	}
	defer file.Close()

	var (
		records int64
		line    []byte
	)
	identity, err := postgres.NewSite(db).Identity(ctx)
	if err != nil {
		return 0, err
	}
	if _, err := fmt.Fprintf(file, `{"format":%q,"version":%d,"site":%q}`+"\n", backupFormat, postgres.BackupVersion, identity.Site); err != nil {
		return 0, err
	}
	err = postgres.Dump(ctx, db, func(t postgres.RecordType, row []any) (err error) {
		if line, err = appendRecord(line[:0], t, row); err != nil {
			return err
		}
		records++
		progress("reading records", records, 0)
		_, err = file.Write(line)
		return err
	})
	if err != nil {
		return 0, err
	}
	if _, err := fmt.Fprintf(file, `{"type":%q,"records":%d}`+"\n", endRecord, records); err != nil {
		return 0, err
	}
	whole, err := file.Reader()
	if err != nil {
		return 0, err
	}
	_, err = io.Copy(out, Watch(ctx, whole, "writing bytes", whole.Size(), progress))
	return records, err
}

func appendRecord(line []byte, t postgres.RecordType, row []any) ([]byte, error) {
	line = strconv.AppendQuote(append(line, `{"type":`...), t.Name)
	for i, value := range row {
		if at, ok := value.(time.Time); ok {
			value = at.UTC().Format(time.RFC3339Nano)
		}
		text, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		line = append(append(line, `,"`...), t.Fields[i].Name...)
		line = append(append(line, `":`...), text...)
	}
	return append(line, "}\n"...), nil
}
