// Package testbed runs real Kubernetes control planes, and Flotilla's own
// programs, as child processes on loopback. It serves tests, the demo and the
// benchmark; no released program imports it.
//
// [Start] runs etcd and kube-apiserver, which is enough to apply, list and
// delete objects. Nothing then acts on them: no Pod is made, no dependant is
// collected, and a deleted Namespace stays Terminating. Starting takes a few
// seconds, so share one [Cluster] per test package and give each test a
// namespace. Webhooks that a chart installs point at loopback Service
// addresses where nothing listens.
//
// # Simulated workloads
//
// [Options.Workloads] adds kube-controller-manager, kube-scheduler and one Node
// played by kwok. No container ever runs: kwok only writes the status that a
// kubelet would.
//
//   - A Pod becomes Running and Ready. If its restartPolicy is Never or
//     OnFailure, as in a Job or a chart's test, it then succeeds.
//   - A claim of the default storage class is bound.
//   - A LoadBalancer Service gets the address 127.0.0.1.
//   - The log of every container is [PodLog].
//
// Two annotations on a Pod, and so on a workload's Pod template, change that:
//
//	testbed.flotilla.sh/outcome: fail        exits with 1: Failed, or CrashLoopBackOff under restartPolicy Always
//	testbed.flotilla.sh/outcome: hang        Running, but never Ready and never finished
//	testbed.flotilla.sh/outcome: image-pull  Pending in ImagePullBackOff, with a Warning event
//	testbed.flotilla.sh/delay: 3s            runs for that long before it is Ready, succeeds or fails
//
// Removing the outcome from a live Pod that hangs, crashes or can't pull lets
// it go on, so a test can hold an operation at a step without sleeping. Give a
// failing Job backoffLimit 0, or its controller retries for minutes.
//
// # Tools
//
// `make tools` builds etcd, Kubernetes, kwok and Helm into a per-user cache,
// where [Tool] finds them. The Makefile names that directory in TESTBED_TOOLS,
// and sets TESTBED_BIN when it has just built the programs that [Build] returns.
package testbed
