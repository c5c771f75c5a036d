# A monitor that leaks, run as exporters are: in another namespace, as another
# user, and with a PID namespace and an address of its own.
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gpusoak-agents, namespace: monitoring}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpusoak-agents}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: gpusoak-users}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: exporter, namespace: monitoring}
spec:
  selector: {matchLabels: {app: exporter}}
  template:
    metadata: {labels: {app: exporter}}
    spec:
      securityContext: {runAsUser: 65534}
      containers:
        - name: exporter
          image: localhost/gpusoak:specs
          args: [sim-agent, --warmup, 100ms, --leak, memory=512KiB/second, --listen, "0.0.0.0:9400"]
          # With no request it would get next to no CPU beside the runs' pods, and leak in bursts.
          resources: {requests: {cpu: 100m}, limits: {memory: 1G}}
