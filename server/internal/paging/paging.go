// Package paging has what all of the API's lists do alike.
package paging

import (
	"encoding/base64"
	"fmt"
	"math"
	"time"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// Size returns the length of a page: the usual one, or the one asked for up to
// ten times that.
func Size(asked int32, usual int) int {
	if asked <= 0 {
		return usual
	}
	return min(int(asked), 10*usual)
}

// Token returns that of the page which follows a key.
func Token(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

// After reverses Token.
func After(token string) (key string, _ error) {
	data, err := base64.RawURLEncoding.DecodeString(token)
	if err != nil {
		return "", problem.New(problem.Invalid, "the page token is not one that a list returned")
	}
	return string(data), nil
}

// NewestFirst returns a key that sorts later times first. Records are stored under it.
func NewestFirst(at time.Time, id string) string {
	// A user's time may be one that nanoseconds since 1970 can't hold.
	nanoseconds := max(0, at.Sub(time.Unix(0, 0)))
	return fmt.Sprintf("%016x %s", math.MaxInt64-int64(nanoseconds), id)
}
