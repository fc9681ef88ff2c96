# Keeps hnsgate installed on every Windows node. Set the image, and on Calico
# change flannel-win.exe to calico-win.exe. Drop --observe to enforce.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: hnsgate
  namespace: kube-system
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: hnsgate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: hnsgate
    spec:
      nodeSelector:
        kubernetes.io/os: windows
      # A HostProcess pod needs no pod network, so it can mend a node that has none.
      hostNetwork: true
      securityContext:
        windowsOptions:
          hostProcess: true
          runAsUserName: NT AUTHORITY\SYSTEM
      tolerations:
        - operator: Exists # node.kubernetes.io/not-ready among them
      priorityClassName: system-node-critical
      automountServiceAccountToken: false
      containers:
        - name: install
          image: hnsgate:VERSION
          command: ['%CONTAINER_SANDBOX_MOUNT_POINT%\hnsgate\flannel-win.exe']
          args: [install, --watch, --observe]
          resources:
            requests:
              cpu: 5m
              memory: 32Mi
