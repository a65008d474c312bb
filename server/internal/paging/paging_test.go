package paging

import (
	"testing"
	"time"
)

func TestStoredKeysKeepTheirForm(t *testing.T) {
	for want, at := range map[string]time.Time{
		"7ffffffffffffffe id": time.Unix(0, 1),
		"7fffffffffffffff id": {},
		"0000000000000000 id": time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	} {
		if got := NewestFirst(at, "id"); got != want {
			t.Errorf("%s is %q, want %q", at, got, want)
		}
	}
}
