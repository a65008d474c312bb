package podrunner

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
)

const storageClass = "folders"

// mount returns the folder for each of the container's mount paths.
func (s *sandbox) mount(ctx context.Context) (map[string]string, error) {
	mounts := map[string]string{}
	for _, mount := range s.container.VolumeMounts {
		volume := s.pod.Spec.Volumes[slices.IndexFunc(s.pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		folder := filepath.Join(s.folder(s.pod), "root", mount.MountPath)
		var files map[string][]byte
		var err error
		switch {
		case volume.PersistentVolumeClaim != nil:
			var claim *corev1.PersistentVolumeClaim
			if claim, err = s.claims.PersistentVolumeClaims(s.pod.Namespace).Get(volume.PersistentVolumeClaim.ClaimName); err == nil {
				folder = s.volumeFolder(claim)
			}
		case volume.Secret != nil:
			files, err = s.secret(ctx, volume.Secret.SecretName)
		case mount.MountPath == accountPath:
			files, err = s.account(ctx)
		case volume.EmptyDir == nil:
			err = fmt.Errorf("volume %s is of a kind that is not simulated", volume.Name)
		}
		if err != nil {
			return nil, err
		}
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return nil, err
		}
		for name, data := range files {
			if err := os.WriteFile(filepath.Join(folder, name), data, 0o600); err != nil {
				return nil, err
			}
		}
		mounts[mount.MountPath] = folder
	}
	return mounts, nil
}

// account returns the files of the volume that admission adds to a Pod. The
// token stops working once the Pod is gone.
func (s *sandbox) account(ctx context.Context) (map[string][]byte, error) {
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{
		BoundObjectRef: &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: s.pod.Name, UID: s.pod.UID},
	}}
	issued, err := s.cluster.Client.CoreV1().ServiceAccounts(s.pod.Namespace).CreateToken(ctx, s.pod.Spec.ServiceAccountName, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(s.cluster.Config)
	err = rest.LoadTLSFiles(config)
	return map[string][]byte{"token": []byte(issued.Status.Token), "namespace": []byte(s.pod.Namespace), "ca.crt": config.CAData}, err
}

func (r *Runner) addStorageClass(ctx context.Context) error {
	class := &storagev1.StorageClass{Provisioner: "testbed.flotilla.sh/folders", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)}
	class.Name, class.Annotations = storageClass, map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
	_, err := r.cluster.Client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{})
	return err
}

// provision makes a volume once the scheduler has chosen the node, as on kind and
// EKS. Until the real controller has bound it, this is tried again, and refused.
func (r *Runner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) {
	if class := claim.Spec.StorageClassName; claim.Spec.VolumeName != "" || class == nil || *class != storageClass ||
		claim.Annotations["volume.kubernetes.io/selected-node"] != nodeName {
		return
	}
	_, _ = r.cluster.Client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: string(claim.UID)},
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: storageClass, Capacity: claim.Spec.Resources.Requests, AccessModes: claim.Spec.AccessModes,
			ClaimRef:               &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: r.volumeFolder(claim)}},
		},
	}, metav1.CreateOptions{})
}

func (r *Runner) volumeFolder(claim *corev1.PersistentVolumeClaim) string {
	return filepath.Join(r.dir, "volumes", string(claim.UID))
}
