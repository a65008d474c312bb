package recent

import (
	"strings"
	"testing"
)

func TestTheOldestMakeRoom(t *testing.T) {
	c := New[string, int](10)
	want := func(keys string) {
		t.Helper()
		if got := strings.Join(c.Keys(), ""); got != keys {
			t.Fatalf("it holds %q, want %q", got, keys)
		}
	}
	c.Add("a", 1, 4)
	c.Add("b", 2, 4)
	c.Add("b", 3, 6)
	want("ab")
	if a, missing := c.Get("a"), c.Get("c"); a != 1 || missing != 0 {
		t.Errorf("got %d and %d", a, missing)
	}
	c.Add("c", 4, 1)
	want("ac")
	c.Add("d", 5, 11)
	want("d")
	c.Add("e", 6, 1)
	want("e")
}
