package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"

	"github.com/pressly/goose/v3"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
)

//go:embed migrations/*.sql
var migrations embed.FS

func migrate(ctx context.Context, pool *sql.DB) error {
	provider, err := checkSchema(ctx, pool)
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}

// checkSchema refuses a database that a newer server has migrated.
func checkSchema(ctx context.Context, pool *sql.DB) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, pool, files, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return nil, err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return nil, err
	}
	return provider, driver.CheckSchema(current, known)
}
