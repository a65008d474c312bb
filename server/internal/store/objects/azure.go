package objects

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"gocloud.dev/blob/azureblob"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// AzureConfig is for Azure Blob Storage.
type AzureConfig struct {
	Account, Key, SASToken, ConnectionString string
}

func connectAzure(ctx context.Context, c Config, client *http.Client) (backend, error) {
	service, err := azureClient(c, &container.ClientOptions{ClientOptions: azcore.ClientOptions{Transport: client, Retry: policy.RetryOptions{MaxRetries: -1}}})
	if err != nil {
		return nil, err
	}
	bucket, err := azureblob.OpenBucket(ctx, service, nil)
	return portable{bucket: bucket, refusal: azureAnswer}, err
}

// azureClient drops the library's errors where they may quote a secret.
func azureClient(c Config, options *container.ClientOptions) (*container.Client, error) {
	a := c.Azure
	address := strings.TrimRight(cmp.Or(c.Endpoint, "https://"+a.Account+".blob.core.windows.net"), "/") + "/" + c.Container
	switch {
	case a.ConnectionString != "":
		if c.Endpoint != "" {
			return nil, problem.New(problem.Invalid, "a connection string names its own endpoint: leave out %s", c.flag("blob-endpoint"))
		}
		service, err := container.NewClientFromConnectionString(a.ConnectionString, c.Container, options)
		if err != nil {
			return nil, problem.New(problem.Invalid, "%s is malformed: it needs AccountName, and AccountKey or SharedAccessSignature", c.flag("azure-connection-string"))
		}
		return service, nil
	case !plainName.MatchString(a.Account) && (c.Endpoint == "" || a.Key != ""):
		return nil, problem.New(problem.Invalid, "%s azure needs the name of the storage account in %s (or AZURE_STORAGE_ACCOUNT)", c.flag("blob-store"), c.flag("azure-account"))
	case c.WorkloadIdentity:
		found, err := azidentity.NewDefaultAzureCredential(nil)
		if err != nil {
			return nil, problem.New(problem.Invalid, "%s: %w", c.flag("blob-workload-identity"), err)
		}
		return container.NewClient(address, found, options)
	case a.Key != "":
		key, err := container.NewSharedKeyCredential(a.Account, a.Key)
		if err != nil {
			return nil, problem.New(problem.Invalid, "%s is not in base64, as an access key is", c.flag("azure-key"))
		}
		return container.NewClientWithSharedKeyCredential(address, key, options)
	case a.SASToken != "":
		return container.NewClientWithNoCredential(address+"?"+strings.TrimPrefix(a.SASToken, "?"), options)
	}
	return nil, c.noCredential(c.flag("azure-key") + ", " + c.flag("azure-sas-token") + " or " + c.flag("azure-connection-string"))
}

func azureAnswer(err error) answer {
	if response, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return answer{
			status: response.StatusCode, noContainer: bloberror.HasCode(err, bloberror.ContainerNotFound),
			words: cmp.Or(response.ErrorCode, http.StatusText(response.StatusCode)),
		}
	}
	return answer{}
}
