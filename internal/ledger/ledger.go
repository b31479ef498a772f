// Package ledger keeps every ended application, and use and waiting by the hour,
// in SQLite or PostgreSQL.
//
// The manager sums use in memory. Follow takes those sums every few seconds and
// adds them to a bounded backlog, which Run writes in numbered transactions. So
// the database never holds up the manager, and a transaction whose answer was
// lost can be sent again.
package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	_ "github.com/lib/pq"  // the driver "postgres"
	_ "modernc.org/sqlite" // the driver "sqlite"

	"heddle/internal/manager/record"
	"heddle/internal/manager/settings"
)

const (
	sampleEvery = 5 * time.Second
	// samplesPerWrite makes 20 seconds, which is what a crash can lose.
	samplesPerWrite = 4
	retryEvery      = 2 * time.Second
	writePatience   = 5 * time.Minute
	// slowWrite is how long a write may take before it is reported.
	slowWrite = 20 * time.Second
	// stopPatience is how long a manager that stops waits for its last write.
	stopPatience = 3 * time.Second
)

// Source is one term of a manager.
type Source interface {
	SampleUsage() error
	TakeUsage() (*record.Usage, error)
}

// Ledger is safe for concurrent use, and lasts through a process's terms.
type Ledger struct {
	config settings.Ledger
	log    *slog.Logger
	db     *sql.DB
	// reports bounds the long reads, so that the writer always finds a connection.
	reports chan struct{}
	wake    chan struct{}

	// taking keeps the backlog in the order in which the manager gave it.
	taking sync.Mutex
	source Source

	mu      sync.Mutex
	backlog backlog
	open    map[record.Account]int
	// leading is the term that is followed, or 0.
	leading int64
	failure error
	// writing is when the write under way began.
	writing time.Time
	// tried is closed, and replaced, after each try to write.
	tried chan struct{}

	// These are the writer's own.
	known     map[record.Series]int64
	knownTerm int64
	expired   time.Time
}

// Open returns a Ledger without waiting for its database. Run must follow.
func Open(config settings.Ledger, log *slog.Logger) (*Ledger, error) {
	driver, name := "postgres", config.URL
	if config.URL == "" {
		driver, name = "sqlite", sqliteName(config.Path, "_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=journal_size_limit(16777216)")
	}
	db, err := sql.Open(driver, name)
	if err != nil {
		return nil, fmt.Errorf("the ledger at %s: %w", config, err)
	}
	db.SetMaxOpenConns(6)
	return &Ledger{
		config: config, log: log, db: db, backlog: backlog{limit: backlogBytes},
		reports: make(chan struct{}, 2), wake: make(chan struct{}, 1), tried: make(chan struct{}),
	}, nil
}

func sqliteName(path, options string) string {
	return "file:" + (&url.URL{Path: path}).EscapedPath() + "?_pragma=busy_timeout(10000)&" + options
}

// makeFile keeps SQLite from creating a file that other users can read.
func (l *Ledger) makeFile() error {
	if _, err := os.Stat(l.config.Path); l.config.URL != "" || err == nil {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(l.config.Path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(l.config.Path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return f.Close()
}

// Follow records a term until stop is called, which must be before its loop closes.
func (l *Ledger) Follow(source Source) (stop func()) {
	l.taking.Lock()
	l.source = source
	l.taking.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	var sampling sync.WaitGroup
	sampling.Go(func() {
		l.take(false)
		ticker := time.NewTicker(sampleEvery)
		defer ticker.Stop()
		for i := 1; ; i++ {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
			if i%samplesPerWrite == 0 {
				l.take(false)
			} else {
				_ = source.SampleUsage() // the next sample makes up for it
			}
		}
	})
	return func() {
		cancel()
		sampling.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), stopPatience)
		defer cancel()
		if err := l.awaitWrite(ctx, l.take(true)); err != nil {
			l.log.Warn("the end of this term is not yet in the ledger", "error", err)
		}
	}
}

// take moves the manager's sums to the backlog, and returns the number of the batch that has them.
func (l *Ledger) take(last bool) (batch int64) {
	l.taking.Lock()
	defer l.taking.Unlock()
	var u *record.Usage
	if l.source != nil {
		u, _ = l.source.TakeUsage() // a busy manager keeps them for the next time
	}
	if last {
		l.source = nil
	}
	var apps []appRow
	if u != nil {
		apps = appRows(u.Ended, u.Until.Add(-l.config.Retention))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if u != nil {
		l.backlog.add(u, apps, last)
		l.open, l.leading = u.Open, u.Term
	}
	if last {
		l.leading = 0
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
	return l.backlog.numbered
}

// lastTaken returns the number of the batch that has the latest of what the manager has given.
func (l *Ledger) lastTaken() int64 {
	l.taking.Lock()
	defer l.taking.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.backlog.numbered
}

// awaitWrite returns once a batch is written, or a try to write has failed.
func (l *Ledger) awaitWrite(ctx context.Context, batch int64) error {
	for first := true; ; first = false {
		l.mu.Lock()
		written, failure, tried := l.backlog.written, l.failure, l.tried
		l.mu.Unlock()
		switch {
		case written >= batch:
			return nil
		case failure != nil && !first:
			return failure
		}
		select {
		case <-tried:
		case <-ctx.Done():
			return fmt.Errorf("the ledger at %s does not answer", l.config)
		}
	}
}

// Err returns why the last write failed or that the present one hangs, or nil.
func (l *Ledger) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if took := time.Since(l.writing); !l.writing.IsZero() && took > slowWrite {
		return fmt.Errorf("the ledger at %s has not answered a write for %v", l.config, took.Round(time.Second))
	}
	return l.failure
}

// Run writes the backlog until ctx ends, and then closes the database.
func (l *Ledger) Run(ctx context.Context) {
	defer l.db.Close()
	var retry <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.wake:
		case <-retry:
		}
		if retry = nil; !l.writeBacklog(ctx) {
			retry = time.After(retryEvery)
		}
	}
}

func (l *Ledger) writeBacklog(ctx context.Context) (ok bool) {
	for {
		l.mu.Lock()
		b := l.backlog.next()
		if b != nil {
			l.writing = time.Now()
		}
		l.mu.Unlock()
		if b == nil {
			return true
		}
		err := l.write(ctx, b)
		if l.noteWrite(err); b.until.Sub(l.expired) > time.Hour {
			// Also after a failure, as it may make room on a full disk.
			l.expired = b.until
			if expireErr := l.expire(ctx, b.until); expireErr != nil && err == nil && ctx.Err() == nil {
				l.log.Warn("cannot remove what is older than heddle.ledger.retention-days", "error", expireErr)
			}
		}
		if err != nil {
			return false
		}
	}
}

func (l *Ledger) noteWrite(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil {
		err = fmt.Errorf("the ledger at %s cannot be written: %w", l.config, err)
	} else {
		l.backlog.done()
	}
	switch {
	case err != nil && l.failure == nil:
		l.log.Warn("the ledger is failing: scheduling goes on, and use is kept in memory until it works again", "error", err)
	case err == nil && l.failure != nil:
		l.log.Info("the ledger works again")
	}
	l.failure, l.writing = err, time.Time{}
	close(l.tried)
	l.tried = make(chan struct{})
}
