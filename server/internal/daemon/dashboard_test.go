package daemon

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/health"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/probe"
	storev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/store/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/server/internal/release"
)

// dashboardOf returns a signed-in GET of a server on SQLite. Its records are made
// up, with ten revisions each, and no cluster has an agent. The last release is
// failed and behind in the last cluster.
func dashboardOf(tb testing.TB, clusters, releases int) (get func(path string, refresh bool) string) {
	must := func(err error) {
		if tb.Helper(); err != nil {
			tb.Fatal(err)
		}
	}
	d := &daemon{log: hclog.NewNullLogger(), metrics: probe.NewRegistry(), health: health.NewServer()}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	d.settings.AddFlags(flags)
	AddStoreFlags(flags, &d.settings.Store)
	must(flags.Parse([]string{"--data-dir", tb.TempDir(), "--listen", "127.0.0.1:0", "--nats-listen", "", "--probe-listen", "127.0.0.1:0"}))
	var serving, filling errgroup.Group
	tb.Cleanup(func() {
		d.shutDown()
		d.ports.close()
		must(serving.Wait())
	})
	must(d.ports.open(tb.Context(), d.settings))
	must(d.start(context.Background()))
	must(d.serveUsers(serving.Go))

	ledger := release.NewLedger(d.store)
	filling.SetLimit(64)
	for c := range clusters {
		name := fmt.Sprintf("edge-%04d", c)
		_, err := d.clusters.Add(tb.Context(), &flotillav1.AddClusterRequest{Name: name, Labels: map[string]string{"env": "prod"}})
		must(err)
		for r := range releases {
			ref := &flotillav1.ReleaseRef{Cluster: name, Namespace: "apps", Name: fmt.Sprintf("app-%02d", r)}
			filling.Go(func() error {
				_, err := ledger.Update(tb.Context(), ref, func(record *storev1.Release) error {
					record.History = madeUpHistory(ref, c == clusters-1 && r == releases-1)
					return nil
				})
				return err
			})
		}
	}
	must(filling.Wait())

	token, err := d.users.Tokens.Create(tb.Context(), "viewer", storev1.Role_ROLE_VIEWER)
	must(err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(d.authority.PEM()))
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	send := func(method, path, form string, header http.Header) string {
		request, err := http.NewRequestWithContext(tb.Context(), method, "https://"+d.ports.grpcAddress+path, strings.NewReader(form))
		must(err)
		request.Header = header
		response, err := browser.Do(request)
		must(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if must(err); response.StatusCode != http.StatusOK {
			tb.Fatalf("%s: %s\n%s", path, response.Status, body)
		}
		return string(body)
	}
	send(http.MethodPost, "/signin", "token="+token, http.Header{"Content-Type": {"application/x-www-form-urlencoded"}})
	return func(path string, refresh bool) string {
		header := http.Header{}
		if refresh {
			header.Set("Flotilla-Refresh", "1")
		}
		return send(http.MethodGet, path, "", header)
	}
}

func madeUpHistory(ref *flotillav1.ReleaseRef, odd bool) *storev1.History {
	history, digest := &storev1.History{}, "sha256:"+strings.Repeat("0", 64)
	for number := range int32(10) {
		summary := &flotillav1.Revision{
			Release: ref, Number: number + 1, Status: flotillav1.Status_STATUS_DEPLOYED, Description: "Upgrade complete", OperationId: "op-0123456789abcdef",
			Chart: &flotillav1.ChartSummary{Name: "app", Version: "1.10.0", AppVersion: "v1"}, FirstDeployed: timestamppb.Now(), LastDeployed: timestamppb.Now(),
		}
		if odd {
			summary.Status, summary.Chart.Version = flotillav1.Status_STATUS_FAILED, "1.9.0"
		}
		history.Revisions = append(history.Revisions, &storev1.Revision{Summary: summary, Content: digest})
	}
	return history
}

func TestMatrixPagesAndFindsWhatIsOnNoFirstPage(t *testing.T) {
	get := dashboardOf(t, 21, 3)
	for _, step := range []struct {
		path    string
		refresh bool
		cells   int
		has     string
	}{
		{"/", false, 60, "counting releases"},
		{"/", true, 60, "63 releases"},
		{"/", false, 60, "1 release with several versions"},
		{"/?page=2", false, 3, "21–21 of 21"},
		{"/?page=99999999999999999999", false, 3, "failed, behind"},
		{"/?show=attention", false, 1, "/releases/edge-0020/apps/app-02"},
	} {
		page := get(step.path, step.refresh)
		if cells := strings.Count(page, `href="/releases/`); cells != step.cells || !strings.Contains(page, step.has) {
			t.Errorf("%+v: the page has %d cells:\n%s", step, cells, page)
		}
	}
}

func TestOnlyAnUploadMaySendMoreThanOneMessageHolds(t *testing.T) {
	sent := strings.Repeat("x", maxRequest+1<<10)
	for method, whole := range map[string]bool{
		flotillav1.ReleaseService_UploadContent_FullMethodName: true, flotillav1.RolloutService_WatchRollout_FullMethodName: false,
	} {
		bounded(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			if n, err := io.Copy(io.Discard, r.Body); (err == nil) != whole || n <= maxRequest {
				t.Errorf("%s: read %d bytes: %v", method, n, err)
			}
		})).ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, method, strings.NewReader(sent)))
	}
}

// BenchmarkMatrix shows that a page costs about the same in a fleet 25 times the size.
func BenchmarkMatrix(b *testing.B) {
	for _, clusters := range []int{40, 1000} {
		get := dashboardOf(b, clusters, 50)
		b.Run(fmt.Sprint(clusters, "x50"), func(b *testing.B) {
			began := cpuTime()
			for b.Loop() {
				get("/", false)
			}
			b.ReportMetric((cpuTime()-began).Seconds()*1000/float64(b.N), "cpu-ms/op")
			began = cpuTime()
			get("/", true)
			b.ReportMetric((cpuTime() - began).Seconds(), "cpu-s/census")
		})
	}
}

// cpuTime is the process's, which other work on the machine changes less than the clock's.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
