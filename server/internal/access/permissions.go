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
	userToken credential = iota + 1
	agentCertificate
	// inRequest leaves the check to the method, whose request holds the proof.
	inRequest
)

type permission struct {
	credential credential
	// role is the least that a user's token must have.
	role flotillav1.Role
}

// permissions lists every RPC. One that is not here is denied to all.
func permissions() map[string]permission {
	viewer := permission{userToken, flotillav1.Role_ROLE_VIEWER}
	deployer := permission{userToken, flotillav1.Role_ROLE_DEPLOYER}
	admin := permission{userToken, flotillav1.Role_ROLE_ADMIN}
	return map[string]permission{
		agentv1.AgentService_Enrol_FullMethodName:   {credential: inRequest},
		agentv1.AgentService_Connect_FullMethodName: {credential: agentCertificate},

		flotillav1.ClusterService_ListClusters_FullMethodName:  viewer,
		flotillav1.ClusterService_GetCluster_FullMethodName:    viewer,
		flotillav1.ClusterService_AddCluster_FullMethodName:    admin,
		flotillav1.ClusterService_LabelCluster_FullMethodName:  admin,
		flotillav1.ClusterService_RemoveCluster_FullMethodName: admin,

		flotillav1.OperationService_ListOperations_FullMethodName:  viewer,
		flotillav1.OperationService_GetOperation_FullMethodName:    viewer,
		flotillav1.OperationService_WatchOperation_FullMethodName:  viewer,
		flotillav1.OperationService_CancelOperation_FullMethodName: deployer,

		flotillav1.ReleaseService_GetVersion_FullMethodName:        viewer,
		flotillav1.ReleaseService_ListReleases_FullMethodName:      viewer,
		flotillav1.ReleaseService_ListAdoptable_FullMethodName:     viewer,
		flotillav1.ReleaseService_GetReleaseStatus_FullMethodName:  viewer,
		flotillav1.ReleaseService_GetReleaseHistory_FullMethodName: viewer,
		// Values and manifests hold Secrets, and a preview can look them up.
		flotillav1.ReleaseService_GetReleaseContent_FullMethodName: deployer,
		flotillav1.ReleaseService_PreviewRelease_FullMethodName:    deployer,
		flotillav1.ReleaseService_UploadContent_FullMethodName:     deployer,
		flotillav1.ReleaseService_InstallRelease_FullMethodName:    deployer,
		flotillav1.ReleaseService_UpgradeRelease_FullMethodName:    deployer,
		flotillav1.ReleaseService_RollbackRelease_FullMethodName:   deployer,
		flotillav1.ReleaseService_UninstallRelease_FullMethodName:  deployer,
		flotillav1.ReleaseService_TestRelease_FullMethodName:       deployer,
		flotillav1.ReleaseService_AdoptRelease_FullMethodName:      deployer,
		flotillav1.ReleaseService_EjectRelease_FullMethodName:      deployer,

		flotillav1.DriftService_CheckDrift_FullMethodName:     viewer,
		flotillav1.DriftService_ListDrift_FullMethodName:      viewer,
		flotillav1.DriftService_SuspendRelease_FullMethodName: deployer,
		flotillav1.DriftService_ResumeRelease_FullMethodName:  deployer,

		flotillav1.PlanService_CreatePlan_FullMethodName: deployer,
		flotillav1.PlanService_GetPlan_FullMethodName:    deployer,

		flotillav1.RolloutService_ListRollouts_FullMethodName:   viewer,
		flotillav1.RolloutService_GetRollout_FullMethodName:     viewer,
		flotillav1.RolloutService_WatchRollout_FullMethodName:   viewer,
		flotillav1.RolloutService_ApplyPlan_FullMethodName:      deployer,
		flotillav1.RolloutService_ApproveRollout_FullMethodName: deployer,
		flotillav1.RolloutService_PauseRollout_FullMethodName:   deployer,
		flotillav1.RolloutService_ResumeRollout_FullMethodName:  deployer,
		flotillav1.RolloutService_UndoRollout_FullMethodName:    deployer,

		flotillav1.IdentityService_WhoAmI_FullMethodName:           viewer,
		flotillav1.IdentityService_ListCertificates_FullMethodName: viewer,
		flotillav1.TokenService_CreateToken_FullMethodName:         admin,
		flotillav1.TokenService_ListTokens_FullMethodName:          admin,
		flotillav1.TokenService_RevokeToken_FullMethodName:         admin,

		healthv1.Health_Check_FullMethodName:                                   viewer,
		healthv1.Health_List_FullMethodName:                                    viewer,
		healthv1.Health_Watch_FullMethodName:                                   viewer,
		reflectionv1.ServerReflection_ServerReflectionInfo_FullMethodName:      viewer,
		reflectionv1alpha.ServerReflection_ServerReflectionInfo_FullMethodName: viewer,
	}
}
