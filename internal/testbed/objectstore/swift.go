package objectstore

import (
	"context"
	"crypto/rand"

	"github.com/ncw/swift/v2"
	"github.com/ncw/swift/v2/swifttest"
)

// swift has only Swift's own authentication, and one fixed account.
func (s *Server) swift(ctx context.Context) error {
	server, err := swifttest.NewSwiftServer("127.0.0.1:0")
	if err != nil {
		return err
	}
	s.stops = append(s.stops, server.Close)
	s.Flags["swift-auth-url"], s.Flags["swift-username"], s.Flags["swift-password"] = server.AuthURL, swifttest.TEST_ACCOUNT, swifttest.TEST_ACCOUNT
	s.Secret, s.Wrong = "swift-password", rand.Text()
	connection := &swift.Connection{AuthUrl: server.AuthURL, AuthVersion: 1, UserName: swifttest.TEST_ACCOUNT, ApiKey: swifttest.TEST_ACCOUNT, Transport: loopbackClient().Transport}
	return connection.ContainerCreate(ctx, Container, nil)
}
