package objectstore

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func (s *Server) seaweedFS(ctx context.Context) error {
	address, id, secret := testbed.FreeAddr(), rand.Text(), rand.Text()
	s.Flags["blob-endpoint"], s.Flags["s3-access-key-id"], s.Flags["s3-secret-access-key"] = "http://"+address, id, secret
	s.Secret, s.Wrong = "s3-secret-access-key", rand.Text()

	identities := filepath.Join(s.dir, "identities.json")
	text := fmt.Appendf(nil, `{"identities": [{"name": "test", "actions": ["Admin"], "credentials": [{"accessKey": %q, "secretKey": %q}]}]}`, id, secret)
	if err := os.WriteFile(identities, text, 0o600); err != nil {
		return err
	}
	args := []string{
		"-logtostderr", "server", "-dir", s.dir, "-ip", "127.0.0.1", "-ip.bind", "127.0.0.1", "-master.telemetry=false",
		// Without peers it need not wait for an election.
		"-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0",
		"-filer", "-filer.localSocket", filepath.Join(s.dir, "filer.sock"),
		"-s3", "-s3.ip.bind", "127.0.0.1", "-s3.port", port(address), "-s3.port.iceberg=0", "-s3.config", identities, "-s3.localSocket", filepath.Join(s.dir, "s3.sock"),
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc", "s3.port.grpc"} {
		number := port(testbed.FreeAddr())
		args = append(args, "-"+flag, number)
		// It leaves a socket for each gRPC port, in a place that no flag changes.
		if part, ok := strings.CutSuffix(flag, ".port.grpc"); ok {
			s.stops = append(s.stops, func() { _ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + number + ".sock") })
		}
	}
	client := s3.New(s3.Options{
		Region: "us-east-1", BaseEndpoint: aws.String("http://" + address), UsePathStyle: true, HTTPClient: loopbackClient(),
		Credentials: credentials.NewStaticCredentialsProvider(id, secret, ""), Retryer: aws.NopRetryer{},
	})
	var created bool
	// A new master makes a second volume only after fifteen seconds, and writes wait.
	return s.run(ctx, "weed", []string{"WEED_MASTER_VOLUME_GROWTH_COPY_1=1"}, args, func(ctx context.Context) error {
		if !created {
			if _, err := client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(Container)}); err != nil {
				return err
			}
			created = true
		}
		// It takes buckets before it has a volume for their objects.
		_, err := client.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(Container), Key: aws.String("ready/object"), Body: strings.NewReader("ready")})
		return err
	})
}
