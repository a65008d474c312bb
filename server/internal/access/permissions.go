package access

import (
	healthv1 "google.golang.org/grpc/health/grpc_health_v1"
	reflectionv1 "google.golang.org/grpc/reflection/grpc_reflection_v1"
	reflectionv1alpha "google.golang.org/grpc/reflection/grpc_reflection_v1alpha"

	agentv1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/agent/v1"
	flotillav1 "github.com/flotilla-sh/flotilla/pkg/gen/flotilla/v1"
)

// credential is what a caller must show.
type credential int

const (
	userCredential credential = iota + 1
	agentCertificate
	// inRequest leaves the check to the method, whose request holds the proof.
	inRequest
)

// scope is where a user must have the role. The zero value is the strictest.
type scope int

const (
	// everywhere needs a grant that names no cluster, selector or namespace.
	everywhere scope = iota
	// onRelease needs the role in the namespace of the release that the request names.
	onRelease
	// inMethod needs the role somewhere, and leaves the rest to the method. The
	// guard fails one that answers without having consulted the caller's Rights.
	inMethod
	// somewhere is for an answer that says nothing of any cluster.
	somewhere
)

// auditing is when a call gets an entry. A refusal always does. The zero value is the strictest.
type auditing int

const (
	// ahead writes the entry before the method runs, and its outcome afterwards.
	ahead auditing = iota
	// onAnswer writes it before the first answer. It is for what leaves a record of its own.
	onAnswer
	// disclosure is onAnswer for a read of values, which goes on if the store is full.
	disclosure
	refusalsOnly
)

type permission struct {
	credential credential
	role       flotillav1.Role
	scope      scope
	audit      auditing
}

// permissions lists every RPC. One that is not here is denied to all.
func permissions() map[string]permission {
	user := func(role flotillav1.Role, where scope, when auditing) permission {
		return permission{credential: userCredential, role: role, scope: where, audit: when}
	}
	// For an RPC that checks nothing itself, admin is the safe choice.
	admin := user(Admin, everywhere, ahead)
	viewer := user(Viewer, somewhere, refusalsOnly)
	list := user(Viewer, inMethod, refusalsOnly)
	look := user(Viewer, onRelease, refusalsOnly)
	operate := user(Deployer, onRelease, onAnswer)
	steer := user(Deployer, inMethod, ahead)
	manage := user(Admin, inMethod, ahead)
	return map[string]permission{
		agentv1.AgentService_Enrol_FullMethodName:   {credential: inRequest},
		agentv1.AgentService_Connect_FullMethodName: {credential: agentCertificate},

		flotillav1.ClusterService_ListClusters_FullMethodName: list,
		flotillav1.ClusterService_GetCluster_FullMethodName:   list,
		flotillav1.ClusterService_AddCluster_FullMethodName:   manage,
		// Labels decide whose grants and whose plans a cluster falls under.
		flotillav1.ClusterService_LabelCluster_FullMethodName:  admin,
		flotillav1.ClusterService_RemoveCluster_FullMethodName: manage,

		flotillav1.OperationService_ListOperations_FullMethodName:  list,
		flotillav1.OperationService_GetOperation_FullMethodName:    list,
		flotillav1.OperationService_WatchOperation_FullMethodName:  list,
		flotillav1.OperationService_CancelOperation_FullMethodName: steer,

		flotillav1.ReleaseService_GetVersion_FullMethodName:        viewer,
		flotillav1.ReleaseService_ListReleases_FullMethodName:      list,
		flotillav1.ReleaseService_ListAdoptable_FullMethodName:     list,
		flotillav1.ReleaseService_GetReleaseStatus_FullMethodName:  look,
		flotillav1.ReleaseService_GetReleaseHistory_FullMethodName: look,
		// Values and manifests hold Secrets, and a preview can look them up.
		flotillav1.ReleaseService_GetReleaseContent_FullMethodName: user(Deployer, onRelease, disclosure),
		flotillav1.ReleaseService_PreviewRelease_FullMethodName:    user(Deployer, onRelease, disclosure),
		flotillav1.ReleaseService_UploadContent_FullMethodName:     user(Deployer, inMethod, refusalsOnly),
		flotillav1.ReleaseService_InstallRelease_FullMethodName:    operate,
		flotillav1.ReleaseService_UpgradeRelease_FullMethodName:    operate,
		flotillav1.ReleaseService_RollbackRelease_FullMethodName:   operate,
		flotillav1.ReleaseService_UninstallRelease_FullMethodName:  operate,
		flotillav1.ReleaseService_TestRelease_FullMethodName:       operate,
		flotillav1.ReleaseService_AdoptRelease_FullMethodName:      operate,
		flotillav1.ReleaseService_EjectRelease_FullMethodName:      operate,

		flotillav1.DriftService_CheckDrift_FullMethodName:     look,
		flotillav1.DriftService_ListDrift_FullMethodName:      list,
		flotillav1.DriftService_SuspendRelease_FullMethodName: user(Deployer, onRelease, ahead),
		flotillav1.DriftService_ResumeRelease_FullMethodName:  user(Deployer, onRelease, ahead),

		flotillav1.PlanService_CreatePlan_FullMethodName: user(Deployer, inMethod, onAnswer),
		flotillav1.PlanService_GetPlan_FullMethodName:    user(Deployer, inMethod, disclosure),

		flotillav1.RolloutService_ListRollouts_FullMethodName:   list,
		flotillav1.RolloutService_GetRollout_FullMethodName:     list,
		flotillav1.RolloutService_WatchRollout_FullMethodName:   list,
		flotillav1.RolloutService_ApplyPlan_FullMethodName:      steer,
		flotillav1.RolloutService_ApproveRollout_FullMethodName: steer,
		flotillav1.RolloutService_PauseRollout_FullMethodName:   steer,
		flotillav1.RolloutService_ResumeRollout_FullMethodName:  steer,
		flotillav1.RolloutService_UndoRollout_FullMethodName:    steer,

		flotillav1.DashboardService_CreateTicket_FullMethodName: user(flotillav1.Role_ROLE_UNSPECIFIED, somewhere, onAnswer),

		flotillav1.IdentityService_WhoAmI_FullMethodName:           user(flotillav1.Role_ROLE_UNSPECIFIED, somewhere, refusalsOnly),
		flotillav1.IdentityService_ListCertificates_FullMethodName: viewer,
		flotillav1.TokenService_CreateToken_FullMethodName:         admin,
		flotillav1.TokenService_ListTokens_FullMethodName:          user(Admin, everywhere, refusalsOnly),
		flotillav1.TokenService_RevokeToken_FullMethodName:         admin,

		flotillav1.AccessService_CreateBinding_FullMethodName:   manage,
		flotillav1.AccessService_DeleteBinding_FullMethodName:   manage,
		flotillav1.AccessService_ListBindings_FullMethodName:    user(Admin, inMethod, refusalsOnly),
		flotillav1.AccessService_CheckAccess_FullMethodName:     user(flotillav1.Role_ROLE_UNSPECIFIED, inMethod, refusalsOnly),
		flotillav1.AuditService_ListAuditEntries_FullMethodName: user(Admin, inMethod, refusalsOnly),

		healthv1.Health_Check_FullMethodName:                                   viewer,
		healthv1.Health_List_FullMethodName:                                    viewer,
		healthv1.Health_Watch_FullMethodName:                                   viewer,
		reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      viewer,
		reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: viewer,
	}
}
