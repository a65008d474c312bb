package tiller

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/flotilla-sh/flotilla/pkg/problem"
)

// The records here are made up. e2e/tiller has those that Helm 2 wrote.

func field(number protowire.Number, parts ...string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), strings.Join(parts, "")))
}

func varint(number protowire.Number, value int64) string {
	return string(protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(value)))
}

func plain(fields ...string) string {
	return base64.StdEncoding.EncodeToString([]byte(field(releaseName, "web") + varint(releaseVersion, 1) + strings.Join(fields, "")))
}

func TestUncompressedRecordWithPlainLists(t *testing.T) {
	hook := field(releaseHooks, varint(hookEvents, 5), varint(hookEvents, 9), varint(hookEvents, 99), varint(hookWeight, -5), varint(hookDeletePolicies, 0))
	revision, content, err := Decode(plain(hook, field(releaseConfig, field(configRaw, "\ufeff# mine\r\nport: 80\r\n"))) + "\n")
	if err != nil {
		t.Fatal(err)
	}
	got := content.GetHooks()[0]
	if !slices.Equal(got.GetEvents(), []string{"pre-upgrade", "test"}) || got.GetWeight() != -5 || !slices.Equal(got.GetDeletePolicies(), []string{"hook-succeeded"}) {
		t.Errorf("the hook is %v", got)
	}
	if string(content.GetValues()) != `{"port":80}` || revision.GetRelease().GetNamespace() != "default" || !revision.GetChart().GetHasTests() {
		t.Errorf("got %v with the values %s", revision, content.GetValues())
	}
}

func TestBadRecordsAreRefusedWithoutQuotingThem(t *testing.T) {
	var bomb bytes.Buffer
	w, _ := gzip.NewWriterLevel(&bomb, gzip.BestSpeed)
	_, _ = w.Write(make([]byte, maxUnpacked+1))
	w.Close()
	for _, c := range []struct{ record, want string }{
		{"", "does not hold"},
		{"hush!", "does not hold"},
		{plain(field(releaseManifest, "hush")[:4]), "does not hold"},
		{plain(field(releaseInfo, "\xff")), "does not hold"},
		{plain(field(releaseConfig, field(configRaw, "a: [hush"))), "values are not"},
		{plain(field(releaseConfig, field(configRaw, "- hush"))), "values are not"},
		{plain(strings.Repeat(field(releaseHooks), maxFields)), "fields"},
		{base64.StdEncoding.EncodeToString(bomb.Bytes()), "32 MiB"},
	} {
		if _, _, err := Decode(c.record); !problem.Is(err, problem.Invalid) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%.40q: got %v, want %q", c.record, err, c.want)
		}
	}
}
