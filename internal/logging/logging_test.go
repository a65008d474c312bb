package logging_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"google.golang.org/grpc/grpclog"
	"k8s.io/klog/v2"

	"github.com/flotilla-sh/flotilla/internal/logging"
)

func TestTheLibrariesLogThroughTheProgramsLogger(t *testing.T) {
	var out bytes.Buffer
	if _, err := logging.Setup("test", &out, logging.Options{Level: "info", Format: "json"}); err != nil {
		t.Fatal(err)
	}
	klog.InfoS("from client-go")
	klog.V(6).InfoS("too detailed")
	slog.Warn("from Helm")
	slog.Debug("too detailed")
	grpclog.Error("from gRPC")

	var got []string
	for line := range strings.Lines(out.String()) {
		var entry struct {
			Level   string `json:"@level"`
			Module  string `json:"@module"`
			Message string `json:"@message"`
		}
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		_, from, _ := strings.Cut(entry.Message, "from ")
		got = append(got, entry.Level+" "+entry.Module+" "+from)
	}
	if want := []string{"info test.client-go client-go", "warn test Helm", "error test.grpc gRPC"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnknownOptionsAreRefused(t *testing.T) {
	for flag, options := range map[string]logging.Options{"--log-level": {Level: "loud", Format: "text"}, "--log-format": {Level: "info", Format: "xml"}} {
		if _, err := logging.Setup("test", nil, options); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("got %v, want a refusal of %s", err, flag)
		}
	}
}
