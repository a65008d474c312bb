package fleettest

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	batchv1 "k8s.io/client-go/kubernetes/typed/batch/v1"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/flotilla-sh/flotilla/internal/testbed"
)

// HeldJob returns the template of a hook. Where no controller runs, it holds its
// operation until the test completes it.
func HeldJob(event string) string {
	return `{apiVersion: batch/v1, kind: Job, metadata: {name: held, annotations: {helm.sh/hook: ` + event + `}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: none}]}}}}`
}

// AwaitHeldJob waits until an operation has reached that hook.
func AwaitHeldJob(t *testing.T, jobs batchv1.JobInterface) (complete func()) {
	t.Helper()
	Eventually(t, func() error {
		_, err := jobs.Get(t.Context(), "held", metav1.GetOptions{})
		return err
	})
	return func() {
		t.Helper()
		const status = `{"status": {"startTime": "2020-01-01T00:00:00Z", "completionTime": "2020-01-01T00:00:01Z", "succeeded": 1,
			"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`
		_, err := jobs.Patch(t.Context(), "held", types.MergePatchType, []byte(status), metav1.PatchOptions{}, "status")
		Check(t, err)
	}
}

// LetGo has kwok go on with a Pod that was told to hang.
func LetGo(t *testing.T, pods corev1.PodInterface, name string) {
	t.Helper()
	const patch = `{"metadata": {"annotations": {"` + testbed.OutcomeAnnotation + `": null}}}`
	_, err := pods.Patch(t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	Check(t, err)
}
