package transfer

import (
	"cmp"
	"context"

	"github.com/likelock/likelock/repository/postgres"
	"github.com/likelock/likelock/service/buffer"
	"github.com/likelock/likelock/service/model"
	"github.com/likelock/likelock/service/search"
	"github.com/likelock/likelock/service/transfer/table"
)

// keyword stands in for the kind of target in a table of searches, where an entry's id is its keyword.
const keyword model.Kind = "keyword"

func readSearch(r *table.Reader, e *entry) (err error) {
	e.id, err = r.Keyword(0, func(text string) (string, error) {
		parsed, err := search.ParseKeyword(text)
		return string(parsed), err
	})
	return cmp.Or(err, e.readCount(r, 1))
}

// writeSearches raises the keywords' totals of all time.
func (w *tableWriter) writeSearches(ctx context.Context) error {
	// Searches that were flushed later would be added to the raised totals, although the file may count them too.
	if err := buffer.FlushAll(ctx, w.store.Pending); err != nil {
		return err
	}
	var (
		importer = search.NewImporter(postgres.NewSearches(w.store.DB))
		keywords []string
		counts   []int64
	)
	for e, err := range w.entries() {
		if err != nil {
			return err
		}
		keywords, counts = append(keywords, e.id), append(counts, -e.rank)
		if len(keywords) < batchRows && w.done+int64(len(keywords)) < w.items {
			continue
		}
		raised, err := importer.Raise(ctx, keywords, counts)
		if err != nil {
			return err
		}
		w.changed, w.done = w.changed+raised, w.done+int64(len(keywords))
		keywords, counts = keywords[:0], counts[:0]
		w.progress("writing keywords", w.done, w.items)
	}
	return importer.Finish(ctx)
}
