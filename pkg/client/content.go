package client

import (
	"context"
	"errors"
	"io"
	"slices"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/problem"
)

const uploadChunk = 1 << 20

// Upload stores a chart archive or a RenderedFiles message on the server, and
// returns its digest. Submit and Preview call it when they have to.
func (c *Client) Upload(ctx context.Context, content []byte) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.Releases().UploadContent(ctx)
	if err != nil {
		return "", err
	}
	for chunk := range slices.Chunk(content, uploadChunk) {
		err := stream.Send(&flotillav1.UploadContentRequest{Data: chunk})
		if errors.Is(err, io.EOF) {
			break // The server has answered, and CloseAndRecv says how.
		}
		if err != nil {
			return "", err
		}
	}
	response, err := stream.CloseAndRecv()
	return response.GetDigest(), err
}

// Preview runs the planner on a change and changes nothing. The content is as
// for Submit.
func (c *Client) Preview(ctx context.Context, request *flotillav1.PreviewReleaseRequest, content ...[]byte) (*flotillav1.PreviewReleaseResponse, error) {
	var response *flotillav1.PreviewReleaseResponse
	err := c.supplying(ctx, content, func() (err error) {
		response, err = c.Releases().PreviewRelease(ctx, request)
		return err
	})
	return response, err
}

// supplying makes a call, and if the server lacks its content, uploads that
// and calls again. Asking first would cost every call a round trip.
func (c *Client) supplying(ctx context.Context, content [][]byte, call func() error) error {
	if err := call(); len(content) == 0 || !problem.Is(err, problem.ContentMissing) {
		return err
	}
	for _, data := range content {
		if _, err := c.Upload(ctx, data); err != nil {
			return err
		}
	}
	return call()
}
