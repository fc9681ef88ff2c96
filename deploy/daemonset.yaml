# Made by "make manifest" from deploy/chart, with its default values. See docs/fleet.md.
---
# Source: hnsgate/templates/daemonset.yaml
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hnsgate
  namespace: kube-system
  labels:
    app.kubernetes.io/instance: hnsgate
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: hnsgate
    app.kubernetes.io/part-of: hnsgate
    app.kubernetes.io/version: devel
    helm.sh/chart: hnsgate-0.3.0
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hnsgate
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: "hnsgate"
        app.kubernetes.io/managed-by: "Helm"
        app.kubernetes.io/name: "hnsgate"
        app.kubernetes.io/part-of: "hnsgate"
        app.kubernetes.io/version: "devel"
        helm.sh/chart: "hnsgate-0.3.0"
    spec:
      nodeSelector:
        kubernetes.io/os: "windows"
      # A HostProcess pod needs no pod network, so it also runs on a node that has none.
      hostNetwork: true
      securityContext:
        windowsOptions:
          hostProcess: true
          runAsUserName: NT AUTHORITY\SYSTEM
      priorityClassName: "system-node-critical"
      tolerations: [{"operator":"Exists"}]
      automountServiceAccountToken: false
      containers:
        - name: install
          image: "hnsgate:VERSION"
          command: ["%CONTAINER_SANDBOX_MOUNT_POINT%\\hnsgate\\flannel-win.exe"]
          args: ["install","--pod","--service","--watch","--observe","--timeout=","--node-ip=","--interface=","--repair=","--repair-skip=","--crictl=","--metrics-file=","--conf-dir=","--bin-dir="]
          env:
            - name: HNSGATE_NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: HNSGATE_HOST_IP
              valueFrom: {fieldRef: {fieldPath: status.hostIP}}
          readinessProbe:
            exec:
              command: ["%CONTAINER_SANDBOX_MOUNT_POINT%\\hnsgate\\flannel-win.exe","doctor","--brief","--expect=installed"]
            periodSeconds: 30 # Each exec leaves a goroutine behind in the runtime's shim.
            timeoutSeconds: 60 # doctor waits for a slow HNS.
            failureThreshold: 1
          resources: {"requests":{"cpu":"5m","memory":"64Mi"}}
