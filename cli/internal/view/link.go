package view

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"
)

// Link prints the address that signs a browser in.
func (p *Printer) Link(url string, expires *timestamppb.Timestamp) error {
	return p.print(struct {
		URL     string    `json:"url"`
		Expires time.Time `json:"expires"`
	}{url, p.time(expires)}, func(w *page) { w.line("%s", url) })
}
