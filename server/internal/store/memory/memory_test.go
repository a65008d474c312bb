package memory

import (
	"testing"

	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver/drivertest"
)

func TestConformance(t *testing.T) {
	drivertest.Records(t, func(*testing.T) driver.Records { return &Records{} })
	drivertest.Blobs(t, func(*testing.T) driver.Blobs { return &Blobs{} })
}
