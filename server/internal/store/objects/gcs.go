package objects

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"strings"

	"cloud.google.com/go/storage"
	"gocloud.dev/blob/gcsblob"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// GCSConfig is for Google Cloud Storage.
type GCSConfig struct {
	CredentialsFile, Credentials string
}

func connectGCS(ctx context.Context, c Config, client *http.Client) (backend, error) {
	// A request for a token has no context of its own to end it.
	tokens, err := googleTokens(context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Transport: client.Transport, Timeout: min(c.Timeout, openTimeout) / 2}), c)
	if err != nil {
		return nil, err
	}
	options := []option.ClientOption{
		option.WithHTTPClient(&http.Client{Transport: &oauth2.Transport{Source: tokens, Base: client.Transport}}),
		// The client above authenticates. Without these two, the library would still
		// ask the metadata service for a credential and for the machine's name.
		option.WithoutAuthentication(), storage.WithDisabledClientMetrics(),
		storage.WithJSONReads(),
	}
	if c.Endpoint != "" {
		options = append(options, option.WithEndpoint(strings.TrimSuffix(strings.TrimRight(c.Endpoint, "/"), "/storage/v1")+"/storage/v1/"))
	}
	service, err := storage.NewClient(ctx, options...)
	if err != nil {
		return nil, problem.New(problem.Invalid, "%s: %w", c, err)
	}
	service.SetRetry(storage.WithPolicy(storage.RetryNever))
	bucket, err := gcsblob.OpenBucket(ctx, nil, c.Container, &gcsblob.Options{Client: service})
	// Unbuffered, an upload is one request and allocates no 16 MiB chunk.
	return portable{bucket: bucket, refusal: gcsAnswer, buffer: -1}, err
}

func googleTokens(ctx context.Context, c Config) (oauth2.TokenSource, error) {
	key, source := []byte(c.GCS.Credentials), c.flag("gcs-credentials")
	switch {
	case c.WorkloadIdentity:
		tokens, err := google.DefaultTokenSource(ctx, storage.ScopeReadWrite)
		if err != nil {
			return nil, problem.New(problem.Invalid, "%s: %w", c.flag("blob-workload-identity"), err)
		}
		return tokens, nil
	case len(key) > 0:
	case c.GCS.CredentialsFile == "":
		return nil, c.noCredential(c.flag("gcs-credentials-file") + " (or GOOGLE_APPLICATION_CREDENTIALS)")
	case strings.Contains(c.GCS.CredentialsFile, "{"):
		return nil, problem.New(problem.Invalid, "%s takes a path: the key itself goes in %s", c.flag("gcs-credentials-file"), source)
	default:
		var err error
		if key, err = os.ReadFile(c.GCS.CredentialsFile); err != nil {
			return nil, problem.New(problem.Invalid, "%s: %w", c.flag("gcs-credentials-file"), err)
		}
		source = c.GCS.CredentialsFile
	}
	key = bytes.TrimPrefix(key, []byte("\ufeff"))
	// The parser's error is left out, as it may quote the key.
	var head struct{ Type google.CredentialsType }
	if json.Unmarshal(key, &head) != nil {
		return nil, problem.New(problem.Invalid, "%s is not JSON in UTF-8: give a service account's key as Google issued it", source)
	}
	if head.Type != google.ServiceAccount && head.Type != google.AuthorizedUser {
		return nil, problem.New(problem.Invalid, "%s is not the key of a service account or a user: for a federated identity, name its file in GOOGLE_APPLICATION_CREDENTIALS and give %s",
			source, c.flag("blob-workload-identity"))
	}
	found, err := google.CredentialsFromJSONWithType(ctx, key, head.Type, storage.ScopeReadWrite)
	if err != nil {
		return nil, problem.New(problem.Invalid, "%s: %w", source, err)
	}
	return found.TokenSource, nil
}

func gcsAnswer(err error) answer {
	if token, ok := errors.AsType[*oauth2.RetrieveError](err); ok && token.Response.StatusCode < http.StatusTooManyRequests {
		return answer{status: http.StatusUnauthorized}
	}
	if noBucket := errors.Is(err, storage.ErrBucketNotExist); noBucket || errors.Is(err, storage.ErrObjectNotExist) {
		return answer{status: http.StatusNotFound, noContainer: noBucket}
	}
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		return answer{status: api.Code, words: api.Message}
	}
	return answer{}
}
