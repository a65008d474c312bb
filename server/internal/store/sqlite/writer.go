package sqlite

import (
	"context"
	"database/sql"
	"errors"
)

const (
	begin    = `BEGIN IMMEDIATE`
	commit   = `COMMIT`
	rollback = `ROLLBACK`

	// These bound how long the first write of a batch waits for the others.
	maxBatchWrites = 512
	maxBatchBytes  = 4 << 20
)

var (
	errClosed   = errors.New("the database is closed")
	errReadOnly = errors.New("the database is open only for reading")
)

// write is one statement on its way to the disk.
type write struct {
	query string
	args  []any
	size  int

	changed bool
	done    chan error
}

// writer owns the only connection that writes.
type writer struct {
	pool       *sql.DB
	conn       *sql.Conn
	statements statements

	// queue has no buffer, so that a write is either taken and answered, or not taken.
	queue   chan *write
	closing <-chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}
}

func startWriter(ctx context.Context, pool *sql.DB) (*writer, error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	prepared, err := prepare(ctx, conn, []string{begin, commit, rollback, createRecord, swapRecord, deleteRecord, putBlob, deleteBlob})
	if err != nil {
		conn.Close()
		return nil, err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	w := &writer{
		pool: pool, conn: conn, statements: prepared,
		queue: make(chan *write), closing: ctx.Done(), stop: stop, stopped: make(chan struct{}),
	}
	go w.run(context.WithoutCancel(ctx))
	return w, nil
}

func (w *writer) close() error {
	w.stop()
	<-w.stopped
	for _, statement := range w.statements {
		statement.Close()
	}
	w.conn.Close()
	return w.pool.Close()
}

// exec commits a statement that carries size bytes, and reports whether it changed
// a row. Once the writer has taken it, exec waits for the outcome whatever ctx says.
func (db *DB) exec(ctx context.Context, size int, query string, args ...any) (bool, error) {
	if db.writer == nil {
		return false, db.explain(errReadOnly)
	}
	if err := ctx.Err(); err != nil {
		return false, err
	}
	request := &write{query: query, args: args, size: size, done: make(chan error, 1)}
	select {
	case db.writer.queue <- request:
		err := <-request.done
		return request.changed, db.explain(err)
	case <-db.writer.closing:
		return false, db.explain(errClosed)
	case <-ctx.Done():
		return false, ctx.Err()
	}
}

func (w *writer) run(ctx context.Context) {
	defer close(w.stopped)
	for {
		select {
		case first := <-w.queue:
			w.flush(ctx, w.gather(first))
		case <-w.closing:
			return
		}
	}
}

// gather takes the writes that are already waiting. It never waits for more.
func (w *writer) gather(first *write) []*write {
	batch := []*write{first}
	for size := first.size; len(batch) < maxBatchWrites && size < maxBatchBytes; {
		select {
		case next := <-w.queue:
			batch = append(batch, next)
			size += next.size
		default:
			return batch
		}
	}
	return batch
}

func (w *writer) flush(ctx context.Context, batch []*write) {
	together := len(batch) > 1 && w.transact(ctx, batch) == nil
	for _, request := range batch {
		if together {
			request.done <- nil
		} else {
			// Alone, a write that doesn't fit on the disk fails no other.
			request.done <- w.apply(ctx, request)
		}
	}
}

func (w *writer) transact(ctx context.Context, batch []*write) (err error) {
	if _, err := w.statements[begin].ExecContext(ctx); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			// This fails where the error has rolled the transaction back already.
			_, _ = w.statements[rollback].ExecContext(ctx)
		}
	}()
	for _, request := range batch {
		if err := w.apply(ctx, request); err != nil {
			return err
		}
	}
	_, err = w.statements[commit].ExecContext(ctx)
	return err
}

func (w *writer) apply(ctx context.Context, request *write) error {
	result, err := w.statements[request.query].ExecContext(ctx, request.args...)
	if err != nil {
		return err
	}
	rows, err := result.RowsAffected()
	request.changed = rows > 0
	return err
}
