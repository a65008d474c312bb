package kube

import (
	"bytes"
	"errors"
	"io/fs"
	"net/http"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/flotilla-sh/flotilla/internal/testbed"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver"
	"github.com/flotilla-sh/flotilla/server/internal/store/driver/drivertest"
)

func TestConformance(t *testing.T) {
	for _, resource := range []Resource{ConfigMap, Secret, CRD} {
		t.Run(string(resource), func(t *testing.T) {
			drivertest.Records(t, func(t *testing.T) driver.Records { return open(t, resource).Records() })
			drivertest.Blobs(t, func(t *testing.T) driver.Blobs { return open(t, resource).Blobs() })
		})
	}
}

func large(fill byte) []byte { return bytes.Repeat([]byte{fill}, partSize+1) }

func wantParts(t *testing.T, db *DB, want int) []metav1.PartialObjectMetadata {
	t.Helper()
	parts := must(db.metadata.List(t.Context(), metav1.ListOptions{LabelSelector: labelType + "=" + typePart})).Items
	if len(parts) != want {
		t.Fatalf("there are %d parts, want %d", len(parts), want)
	}
	return parts
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// meddled returns db as seen through a function that may do what it likes with each request.
func meddled(db *DB, meddle func(*http.Request, transport) (*http.Response, error)) driver.Records {
	config := rest.CopyConfig(cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport(func(r *http.Request) (*http.Response, error) { return meddle(r, next.RoundTrip) })
	})
	return newDB(must(NewNamespace(config, db.namespace.name)), Secret).Records()
}

func TestPartsDoNotPileUp(t *testing.T) {
	db, ctx := open(t, Secret), t.Context()
	d := db.Records()
	stale := must(d.Create(ctx, "k", driver.Record{Key: "a", Value: large(1)}))
	version := must(d.Swap(ctx, "k", driver.Record{Key: "a", Version: stale, Value: large(2)}))
	if _, err := d.Swap(ctx, "k", driver.Record{Key: "a", Version: stale, Value: large(3)}); !errors.Is(err, driver.ErrConflict) {
		t.Fatal(err)
	}
	wantParts(t, db, 2)

	crashing := meddled(db, func(r *http.Request, next transport) (*http.Response, error) {
		if r.Method == http.MethodPut {
			return nil, errors.New("crash")
		}
		return next(r)
	})
	if _, err := crashing.Swap(ctx, "k", driver.Record{Key: "a", Version: version, Value: large(4)}); err == nil {
		t.Fatal("the swap was not cut short")
	}
	check(t, db.Sweep(ctx, time.Now()))
	wantParts(t, db, 4)
	check(t, db.Sweep(ctx, time.Now().Add(abandonedAfter)))
	wantParts(t, db, 2)
	if !bytes.Equal(must(d.Get(ctx, "k", "a")).Value, large(2)) {
		t.Error("the committed value is gone")
	}
	check(t, d.Delete(ctx, "k", "a", version))
	wantParts(t, db, 0)
}

func TestReaderOutrunBySwap(t *testing.T) {
	db, ctx := open(t, Secret), t.Context()
	version := must(db.Records().Create(ctx, "k", driver.Record{Key: "a", Value: large(1)}))
	reader := meddled(db, func(r *http.Request, next transport) (*http.Response, error) {
		if strings.HasSuffix(r.URL.Path, "-1") && version != "" {
			must(db.Records().Swap(ctx, "k", driver.Record{Key: "a", Version: version, Value: large(2)}))
			version = ""
		}
		return next(r)
	})
	if !bytes.Equal(must(reader.Get(ctx, "k", "a")).Value, large(2)) {
		t.Error("the reader did not get the new value")
	}
	check(t, db.metadata.Delete(ctx, wantParts(t, db, 2)[0].Name, metav1.DeleteOptions{}))
	if _, err := reader.Get(ctx, "k", "a"); err == nil || refused(err) {
		t.Errorf("a record that lost a part gives %v", err)
	}
}

func TestRepeatedRequestIsNoConflict(t *testing.T) {
	db, ctx := open(t, Secret), t.Context()
	twice := meddled(db, func(r *http.Request, next transport) (*http.Response, error) {
		if r.Method == http.MethodPut {
			first := r.Clone(ctx)
			first.Body = must(r.GetBody())
			must(next(first)).Body.Close()
		}
		return next(r)
	})
	version := must(twice.Create(ctx, "k", driver.Record{Key: "a"}))
	version = must(twice.Swap(ctx, "k", driver.Record{Key: "a", Version: version, Value: large(1)}))
	if got := must(twice.Get(ctx, "k", "a")); got.Version != version || !bytes.Equal(got.Value, large(1)) {
		t.Errorf("the record is at %q, want %q and its value", got.Version, version)
	}
}

func TestLeastRights(t *testing.T) {
	db, ctx := open(t, CRD), t.Context()
	must(db.Records().Create(ctx, "k", driver.Record{Key: "makes the namespace"}))
	config := rest.CopyConfig(cluster.Config)
	config.Impersonate.UserName = "server"
	namespace := must(NewNamespace(config, db.namespace.name))
	if _, err := Open(ctx, namespace, CRD); err == nil || !strings.Contains(err.Error(), `cannot list resource "records"`) {
		t.Errorf("without rights: %v", err)
	}

	rbac, name := cluster.Client.RbacV1(), metav1.ObjectMeta{Name: "server"}
	must(rbac.Roles(namespace.name).Create(ctx, &rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{group}, Resources: []string{"records"}, Verbs: []string{"get", "list", "create", "update", "delete"}},
	}}, metav1.CreateOptions{}))
	must(rbac.RoleBindings(namespace.name).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "server"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "server"}},
	}, metav1.CreateOptions{}))
	for deadline := time.Now().Add(time.Minute); newDB(namespace, CRD).probe(ctx) != nil && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	d := must(Open(ctx, namespace, CRD)).Records()
	version := must(d.Create(ctx, "k", driver.Record{Key: "a"}))
	version = must(d.Swap(ctx, "k", driver.Record{Key: "a", Version: version}))
	must(d.Get(ctx, "k", "a"))
	check(t, d.Delete(ctx, "k", "a", version))
}

func TestOpenNamesTheCause(t *testing.T) {
	for want, spoil := range map[string]func(*rest.Config){
		"Unauthorized":       func(c *rest.Config) { c.BearerToken = "wrong" },
		"connection refused": func(c *rest.Config) { c.Host = "https://" + testbed.FreeAddr() },
	} {
		config := rest.CopyConfig(cluster.Config)
		spoil(config)
		if _, err := Open(t.Context(), fresh(config), ConfigMap); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestKeySecret(t *testing.T) {
	key, ctx := fresh(cluster.Config).KeySecret("key"), t.Context()
	if _, err := key.Read(ctx); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("reading a missing key: %v", err)
	}
	check(t, errors.Join(key.Create(ctx, []byte("first")), key.Create(ctx, []byte("too late"))))
	must(key.Replace(ctx, []byte("first"), []byte("second"), ".old"))
	if _, err := key.Replace(ctx, []byte("first"), []byte("stale"), ".older"); err == nil {
		t.Error("a key that had changed was replaced")
	}
	data := must(cluster.Client.CoreV1().Secrets(key.namespace.name).Get(ctx, "key", metav1.GetOptions{})).Data
	if len(data) != 2 || string(data["root.key"]) != "second" || string(data["root.key.old"]) != "first" {
		t.Errorf("the Secret holds %q", data)
	}
}

func BenchmarkRecords(b *testing.B) {
	durable := must(testbed.Start(b.Context(), testbed.Options{Fsync: true}))
	defer durable.Stop()
	for _, resource := range []Resource{Secret, CRD} {
		b.Run(string(resource), func(b *testing.B) {
			drivertest.Benchmark(b, must(Open(b.Context(), fresh(durable.Config), resource)).Records(), 2000)
		})
	}
}
