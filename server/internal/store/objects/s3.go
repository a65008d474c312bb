package objects

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
	"gocloud.dev/blob/s3blob"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// S3Config is for Amazon S3 and the services that speak its protocol.
type S3Config struct {
	Region                                     string
	AccessKeyID, SecretAccessKey, SessionToken string
	VirtualHosted                              bool
}

func connectS3(ctx context.Context, c Config, client *http.Client) (backend, error) {
	options := s3.Options{Region: cmp.Or(c.S3.Region, "us-east-1"), HTTPClient: client, Retryer: aws.NopRetryer{}}
	if c.Endpoint != "" {
		options.BaseEndpoint, options.UsePathStyle = &c.Endpoint, !c.S3.VirtualHosted
	}
	// Many services other than Amazon's refuse the newer checksums, and the store
	// has its own.
	options.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	options.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired

	switch {
	case c.WorkloadIdentity:
		found, err := awsconfig.LoadDefaultConfig(ctx, awsconfig.WithRegion(options.Region))
		if err != nil {
			return nil, problem.New(problem.Invalid, "%s: %w", c.flag("blob-workload-identity"), err)
		}
		options.Credentials = found.Credentials
	case c.S3.AccessKeyID == "" || c.S3.SecretAccessKey == "":
		return nil, c.noCredential(c.flag("s3-access-key-id") + " and " + c.flag("s3-secret-access-key") + " (or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY)")
	default:
		options.Credentials = credentials.NewStaticCredentialsProvider(c.S3.AccessKeyID, c.S3.SecretAccessKey, c.S3.SessionToken)
	}
	bucket, err := s3blob.OpenBucket(ctx, s3.New(options), c.Container, &s3blob.Options{RequestChecksumCalculation: options.RequestChecksumCalculation})
	return portable{bucket: bucket, refusal: s3Answer}, err
}

func s3Answer(err error) answer {
	var found answer
	if response, ok := errors.AsType[*smithyhttp.ResponseError](err); ok {
		found.status = response.HTTPStatusCode()
	}
	if api, ok := errors.AsType[smithy.APIError](err); ok {
		found.noContainer, found.words = api.ErrorCode() == "NoSuchBucket", api.ErrorCode()+" "+api.ErrorMessage()
	}
	return found
}
