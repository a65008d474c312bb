package tunnel

import (
	"context"
	"io"
	"net"
	"sync"
)

// Serve leads each connection of a listener to the server, until ctx ends. It
// tells failed of the first that can't be led there.
func (t Tunnel) Serve(ctx context.Context, listener net.Listener, failed func(error)) error {
	var relays sync.WaitGroup
	var told sync.Once
	defer relays.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		near, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		relays.Go(func() {
			defer near.Close()
			defer context.AfterFunc(ctx, func() { _ = near.Close() })()
			far, err := t.Dial(ctx, "")
			if err != nil {
				told.Do(func() { failed(err) })
				return
			}
			relays.Go(func() {
				_, _ = io.Copy(far, near)
				_ = far.Close()
			})
			_, _ = io.Copy(near, far)
		})
	}
}
