package objects

import (
	"context"

	"gocloud.dev/blob"
)

// portable is a backend on the Go CDK. Its portable error codes are not used, as
// they call a 403 from Google and an unknown Azure host "not found".
type portable struct {
	bucket  *blob.Bucket
	refusal func(error) answer
	// buffer is blob.WriterOptions.BufferSize.
	buffer int
}

func (p portable) put(ctx context.Context, name string, data []byte) error {
	return p.bucket.WriteAll(ctx, name, data, &blob.WriterOptions{ContentType: "application/octet-stream", BufferSize: p.buffer})
}

func (p portable) get(ctx context.Context, name string) ([]byte, error) {
	return p.bucket.ReadAll(ctx, name)
}

func (p portable) delete(ctx context.Context, name string) error { return p.bucket.Delete(ctx, name) }

func (p portable) list(ctx context.Context, folder, token string, size int) ([]string, string, error) {
	from := blob.FirstPageToken
	if token != "" {
		from = []byte(token)
	}
	page, next, err := p.bucket.ListPage(ctx, from, size, &blob.ListOptions{Prefix: folder, Delimiter: "/"})
	names := make([]string, len(page))
	for i, object := range page {
		names[i] = object.Key
	}
	return names, string(next), err
}

func (p portable) answer(err error) answer { return p.refusal(err) }
