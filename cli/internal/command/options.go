package command

import (
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

const defaultTimeout = 5 * time.Minute

// submitFlags belong to every command that makes an operation.
type submitFlags struct {
	timeout time.Duration
	detach  bool
	key     string
	// offline is "" for a command that can't be deferred.
	offline choice
	expiry  time.Duration
}

func (f *submitFlags) add(flags *pflag.FlagSet) {
	flags.DurationVar(&f.timeout, "timeout", defaultTimeout, "how long to wait for each hook, for readiness, and for a lost server or cluster")
	flags.BoolVar(&f.detach, "detach", false, "print the operation's ID once it is accepted, and don't wait for it")
	flags.StringVar(&f.key, "idempotency-key", "", "repeating a command with the same key joins its operation and starts no other")
}

func (f *submitFlags) addDeferring(flags *pflag.FlagSet) {
	f.offline = newChoice("fail", "fail", "defer")
	flags.Var(&f.offline, "offline", "if the cluster is offline: fail, or defer the request until it is back")
	lifetimeVar(flags, &f.expiry, "offline-expiry", day, "how long a deferred request waits for its cluster")
}

func (f *submitFlags) check() error {
	switch {
	case f.timeout < 0:
		return errors.New("--timeout must not be negative")
	case f.offline.value != "" && f.expiry <= 0:
		return errors.New("--offline-expiry must be above zero")
	default:
		return nil
	}
}

func (f *submitFlags) options() *flotillav1.SubmitOptions {
	options := &flotillav1.SubmitOptions{IdempotencyKey: f.key}
	if f.offline.value == "defer" {
		options.DeferFor = durationpb.New(f.expiry)
	}
	return options
}

// limit returns --timeout, or nil to leave it to the server.
func (f *submitFlags) limit() *durationpb.Duration {
	if f.timeout == 0 {
		return nil
	}
	return durationpb.New(f.timeout)
}

// The values of --dry-run.
const (
	dryRunNone   = "none"
	dryRunClient = "client"
	dryRunServer = "server"
)

// runFlags belong to the commands that run hooks and wait for objects.
type runFlags struct {
	submitFlags
	wait        choice
	waitForJobs bool
	noHooks     bool
	dryRun      choice
	description string
	account     accountFlag
}

func (f *runFlags) add(flags *pflag.FlagSet) {
	f.submitFlags.add(flags)
	f.addDeferring(flags)
	f.wait = newChoice("hookOnly", "watcher", "legacy", "hookOnly")
	f.wait.addOptional(flags, "wait", "watcher", "hookOnly", "wait until the objects are ready, or after an uninstall gone: watcher, legacy to leave out custom resources, or hookOnly")
	flags.BoolVar(&f.noHooks, "no-hooks", false, "run no hooks")
	f.dryRun = newChoice(dryRunNone, dryRunNone, dryRunClient, dryRunServer)
	f.dryRun.addOptional(flags, "dry-run", dryRunClient, dryRunNone, "show the result and change nothing: none, client, or server to also use lookup and have the cluster check the objects")
	flags.StringVar(&f.description, "description", "", "description of the revision")
	f.account.add(flags)
}

func (f *runFlags) runOptions() *flotillav1.RunOptions {
	return &flotillav1.RunOptions{
		Timeout: f.limit(), NoHooks: f.noHooks, ServiceAccount: f.account.name,
		Wait: f.wait.value != "hookOnly", WaitForJobs: f.waitForJobs, WaitSkipsCustomResources: f.wait.value == "legacy",
	}
}

func (f *runFlags) isDryRun() bool { return f.dryRun.value != dryRunNone }

// changing returns the flags of a job's operations, or nil for a dry run.
func (f *runFlags) changing() *submitFlags {
	if f.isDryRun() {
		return nil
	}
	return &f.submitFlags
}

// preview returns the request for a dry run of a change.
func (f *runFlags) preview(change *flotillav1.Change) *flotillav1.PreviewReleaseRequest {
	request := &flotillav1.PreviewReleaseRequest{Change: change}
	if f.dryRun.value == dryRunClient {
		request.Mode = flotillav1.PreviewMode_PREVIEW_MODE_CLIENT
	}
	return request
}

// applyFlags belong to the commands that write a revision's objects.
type applyFlags struct {
	runFlags
	apply          flotillav1.ApplyOptions
	forceConflicts bool
	serverSide     choice
	helmRecord     bool
	labels         map[string]string
	drift          driftFlags
	// historyMax is nil for a command without --history-max.
	historyMax      *pflag.Flag
	historyMaxValue int
}

func (f *applyFlags) add(flags *pflag.FlagSet) {
	f.runFlags.add(flags)
	flags.BoolVar(&f.waitForJobs, "wait-for-jobs", false, "with --wait, also wait until Jobs complete")
	flags.BoolVar(&f.apply.ForceReplace, "force-replace", false, "replace whole objects rather than apply to them")
	alias(flags, "force", "force-replace")
	flags.BoolVar(&f.forceConflicts, "force-conflicts", true, "take back the chart's fields from whoever changed them; with =false, fail instead")
	flags.BoolVar(&f.apply.RecreateImmutable, "recreate-immutable", false, "delete and create again an object whose immutable field changed")
	flags.BoolVar(&f.helmRecord, "helm-record", true, "also record the revision in the cluster in Helm's format, so that Helm can work on the release")
	f.serverSide = newChoice("auto", "auto", "true", "false")
	f.serverSide.ifTrue, f.serverSide.ifFalse = "true", "false"
	flags.Var(&f.serverSide, "server-side", "auto or true, which are the same; false also accepts what only a client-side apply does, and drops unknown fields")
}

// addReplacing adds the flags for a revision that follows another.
func (f *applyFlags) addReplacing(flags *pflag.FlagSet) {
	flags.BoolVar(&f.apply.CleanupOnFail, "cleanup-on-fail", false, "on failure, delete the objects that this operation created")
	flags.BoolVar(&f.apply.RecreatePods, "recreate-pods", false, "give the release's workloads a rolling restart")
	flags.IntVar(&f.historyMaxValue, "history-max", 0, "how many revisions to keep, 0 for all (default the server's --history-max, 10)")
	f.historyMax = flags.Lookup("history-max")
}

func (f *applyFlags) applyOptions() *flotillav1.ApplyOptions {
	options := proto.CloneOf(&f.apply)
	options.RefuseConflicts = !f.forceConflicts
	// Helm needs the flag for --force-replace too, and drops unknown fields there as well.
	options.SkipValidation = options.GetSkipValidation() || f.serverSide.value == "false"
	return options
}

func (f *applyFlags) recordOptions() *flotillav1.RecordOptions {
	record := &flotillav1.RecordOptions{Description: f.description, Labels: f.labels, NoHelmRecord: !f.helmRecord}
	f.drift.fill(record)
	if f.historyMax == nil {
		return record
	}
	limit, err := strconv.Atoi(helmMaxHistory())
	if f.historyMax.Changed {
		limit, err = f.historyMaxValue, nil
	}
	if err == nil {
		// As for Helm, a negative limit is none.
		record.HistoryMax = new(int32(min(max(limit, 0), math.MaxInt32)))
	}
	return record
}
