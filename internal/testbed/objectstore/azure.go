package objectstore

import (
	"context"
	"crypto/rand"
	"encoding/base64"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

func (s *Server) azurite(ctx context.Context) error {
	const account = "testaccount"
	newKey := func() string { return base64.StdEncoding.EncodeToString([]byte(rand.Text())) }
	address, key := testbed.FreeAddr(), newKey()
	s.Flags["blob-endpoint"], s.Flags["azure-account"], s.Flags["azure-key"] = "http://"+address+"/"+account, account, key
	s.Secret, s.Wrong = "azure-key", newKey()

	credential, err := container.NewSharedKeyCredential(account, key)
	if err != nil {
		return err
	}
	options := &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: loopbackClient(), Retry: policy.RetryOptions{MaxRetries: -1}}}
	client, err := container.NewClientWithSharedKeyCredential(s.Flags["blob-endpoint"]+"/"+Container, credential, options)
	if err != nil {
		return err
	}
	args := []string{"--disableTelemetry", "--location", s.dir, "--silent", "--skipApiVersionCheck", "--blobHost", "127.0.0.1", "--blobPort", port(address)}
	return s.run(ctx, "azurite-blob", []string{"AZURITE_ACCOUNTS=" + account + ":" + key}, args, func(ctx context.Context) error {
		_, err := client.Create(ctx, nil)
		return err
	})
}
