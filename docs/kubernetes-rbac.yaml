# A namespace for kubectl gpusoak, and all that the group gpusoak-users needs to use it.
apiVersion: v1
kind: Namespace
metadata:
  name: gpusoak
  labels: {pod-security.kubernetes.io/enforce: privileged} # no lower level allows hostPID
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: gpusoak-user, namespace: gpusoak}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, patch, delete]}
  - {apiGroups: [""], resources: [configmaps], verbs: [create, get, list, patch, delete]}
  - {apiGroups: [""], resources: [secrets, serviceaccounts], verbs: [create, get, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, delete]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]} # to fetch records
  - {apiGroups: [""], resources: [pods/log], verbs: [get]} # to say early what cannot pass
  - {apiGroups: [""], resources: [events], verbs: [list]} # to say why a pod does not start
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: gpusoak-user, namespace: gpusoak}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gpusoak-user}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: gpusoak-users}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpusoak-nodes}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list]}
  - {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list]} # to recognise DRA
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: gpusoak-nodes}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gpusoak-nodes}
subjects: [{apiGroup: rbac.authorization.k8s.io, kind: Group, name: gpusoak-users}]
---
# For --pod. Bind it in the agent's namespace:
#   kubectl create rolebinding gpusoak-agents -n gpu-operator --clusterrole gpusoak-agents --group gpusoak-users
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: gpusoak-agents}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create, get, delete]}
