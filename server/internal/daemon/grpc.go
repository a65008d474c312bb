package daemon

import (
	"context"
	"crypto/tls"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"

	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/instrument"
	"github.com/flotilla-sh/flotilla/internal/link"
	"github.com/flotilla-sh/flotilla/pkg/problem"
	"github.com/flotilla-sh/flotilla/server/internal/access"
	"github.com/flotilla-sh/flotilla/server/internal/auth"
	"github.com/flotilla-sh/flotilla/server/internal/observe"
	"github.com/flotilla-sh/flotilla/server/internal/web/portshare"
)

// maxRequest bounds one message to the server. Charts and manifests come in
// pieces, so only values can be large. Responses have no limit.
const maxRequest = chart.MaxValuesBytes + 2<<20

// window lets most charts be uploaded in one round trip. Left to itself it begins
// at 64 KiB on each connection, and grows to four times this.
const window = 4 << 20

// grpcOptions are those of a server whose every call is authorised, counted, and
// kept from panicking. Its methods may return any error: it becomes a status.
func grpcOptions(secure *tls.Config, guard *access.Guard, observer *observe.Observer, metrics prometheus.Registerer, log hclog.Logger) []grpc.ServerOption {
	i := interceptor{log: log, calls: promauto.With(metrics).NewCounterVec(
		prometheus.CounterOpts{Name: "flotilla_grpc_calls_total", Help: "Finished gRPC calls."}, []string{"method", "code"})}
	i.durations = promauto.With(metrics).NewHistogramVec(prometheus.HistogramOpts{
		Name: "flotilla_grpc_call_duration_seconds", Help: "Time that gRPC calls without a stream took.", Buckets: instrument.CallBuckets(),
	}, []string{"method"})
	return []grpc.ServerOption{
		grpc.Creds(credentials.NewTLS(secure)),
		grpc.UnaryInterceptor(i.unary),
		grpc.StreamInterceptor(i.stream),
		grpc.ChainUnaryInterceptor(auth.Relayed, guard.Unary, auth.EndUnary),
		grpc.ChainStreamInterceptor(guard.Stream, auth.EndStream),
		grpc.ChainUnaryInterceptor(observer.Unary),
		grpc.ChainStreamInterceptor(observer.Stream),
		grpc.ConnectionTimeout(10 * time.Second),
		grpc.MaxRecvMsgSize(maxRequest),
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		grpc.MaxConcurrentStreams(portshare.MaxStreams),
		grpc.WaitForHandlers(true),
		// Pings free the streams of clients that vanished.
		grpc.KeepaliveParams(keepalive.ServerParameters{MaxConnectionIdle: 5 * time.Minute, Time: portshare.Silence, Timeout: portshare.Silence}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 5 * time.Second, PermitWithoutStream: true}),
	}
}

type interceptor struct {
	log       hclog.Logger
	calls     *prometheus.CounterVec
	durations *prometheus.HistogramVec
}

func (i interceptor) unary(ctx context.Context, request any, info *grpc.UnaryServerInfo, handler grpc.UnaryHandler) (response any, err error) {
	defer prometheus.NewTimer(i.durations.WithLabelValues(info.FullMethod)).ObserveDuration()
	err = i.around(info.FullMethod, func() (err error) {
		response, err = handler(ctx, request)
		return err
	})
	return response, err
}

func (i interceptor) stream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	return i.around(info.FullMethod, func() error { return handler(service, stream) })
}

func (i interceptor) around(method string, handle func() error) (err error) {
	defer func() {
		if err != nil {
			i.log.Debug("a call failed", "method", method, "reason", problem.ReasonOf(err).String())
			err = problem.ToStatus(err)
		}
		i.calls.WithLabelValues(method, status.Code(err).String()).Inc()
	}()
	defer link.Contain(i.log, &err)
	return handle()
}
