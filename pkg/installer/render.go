package installer

import (
	"context"
	"crypto/sha256"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/flotilla-sh/flotilla/internal/bundled"
	"github.com/flotilla-sh/flotilla/internal/chart"
	"github.com/flotilla-sh/flotilla/internal/digest"
	"github.com/flotilla-sh/flotilla/internal/helmrecord"
	modulev1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/module/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
	"github.com/flotilla-sh/flotilla/pkg/manifest"
	"github.com/flotilla-sh/flotilla/pkg/values"
)

// draft is a revision of the release, with what the installer reads from it.
type draft struct {
	revision *flotillav1.Revision
	content  *flotillav1.RevisionContent
	settings settings
	objects  []*manifest.Object
}

// render makes the revision that follows h, from given merged over earlier values.
func (i *Installation) render(ctx context.Context, h history, given map[string]any) (*draft, error) {
	earlier, err := i.earlierValues(ctx, h)
	if err != nil {
		return nil, err
	}
	if token := i.options.JoinToken; token != "" {
		given = with(with(given, "join", "token", ""), "join", "existingSecret", i.joinSecretName())
		// An agent reads its token once, so a new one needs new Pods.
		given = with(given, "podAnnotations", "flotilla.sh/token-checksum", fmt.Sprintf("%.8x", sha256.Sum256([]byte(token))))
	}
	encoded, err := values.Encode(given)
	if err != nil {
		return nil, err
	}
	archive, err := bundled.Archive(i.chart)
	if err != nil {
		return nil, err
	}
	bundle, err := chart.Load(archive)
	if err != nil {
		return nil, err
	}
	number := h.newest.GetRevision() + 1
	out, err := bundle.Render(ctx, chart.Input{
		Release: i.release, Revision: number, IsUpgrade: earlier != nil, Capabilities: h.inspection.GetCapabilities(), WantChartFiles: true,
		Chart: &flotillav1.ChartInput{Values: encoded}, ValuesMode: flotillav1.ValuesMode_VALUES_MODE_RESET_THEN_REUSE, PreviousValues: earlier,
	}, nil)
	if err != nil {
		return nil, err
	}

	now := timestamppb.Now()
	revision := &flotillav1.Revision{
		Release: i.release, Number: number, Status: deployed, Description: "Install complete",
		Chart: out.Summary, FirstDeployed: now, LastDeployed: now,
	}
	if h.deployed() {
		revision.Description, revision.FirstDeployed = "Upgrade complete", h.base.GetFirstDeployed()
	}
	return i.draftOf(revision, out.Content)
}

func (i *Installation) draftOf(revision *flotillav1.Revision, content *flotillav1.RevisionContent) (d *draft, err error) {
	d = &draft{revision: revision, content: content}
	if d.settings, err = computed[settings](d.content); err != nil {
		return nil, err
	}
	d.objects, err = i.objectsOf(d.content)
	return d, err
}

// objectsOf returns a revision's objects, marked as the release's. The charts
// give each its namespace.
func (i *Installation) objectsOf(content *flotillav1.RevisionContent) ([]*manifest.Object, error) {
	objects, err := manifest.Parse(content.GetManifest(), i.chart)
	for _, object := range objects {
		if err := object.Claim(i.release); err != nil {
			return nil, err
		}
	}
	return objects, err
}

func (d *draft) record() (*modulev1.HelmRecord, error) {
	files, err := helmrecord.PackChartFiles(d.content.GetChartFiles())
	if err != nil {
		return nil, err
	}
	body, err := helmrecord.PackBody(d.revision, d.content)
	head := []*modulev1.Content{{Digest: digest.Of(files), Data: files}, {Digest: digest.Of(body), Data: body}}
	return &modulev1.HelmRecord{Head: head, Notes: d.content.GetNotes()}, err
}
