package plan

import (
	"path"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
)

// KeptDir is the directory of a node that has its record. It is empty unless the run keeps records there.
func (p *Plan) KeptDir(node string) string {
	if p.KeepOnNode == "" {
		return ""
	}
	return path.Join(p.KeepOnNode, p.JobName(node))
}

func (p *Plan) recordVolume(node string) corev1.Volume {
	volume := corev1.Volume{Name: "record"}
	if dir := p.KeptDir(node); dir != "" {
		volume.HostPath = &corev1.HostPathVolumeSource{Path: dir, Type: new(corev1.HostPathDirectoryOrCreate)}
	} else {
		volume.EmptyDir = &corev1.EmptyDirVolumeSource{}
	}
	return volume
}

// RecoveryJob makes a Job that only shows the record which a lost pod left on its node.
// Its pod needs no GPU and no privilege but that directory, and ends by itself within an hour.
func (p *Plan) RecoveryJob(n Node) *batchv1.Job {
	const seconds = 3600
	// No node has a space in its name, so this is no other Job's.
	job := p.job(p.JobName("recover "+n.Name), p.basePod(n))
	job.Spec.Suspend = nil
	job.Spec.ActiveDeadlineSeconds = new(int64(seconds))
	return job
}
