# fairwatch in the model's own pod, tailing the log that the model server writes to a shared volume.
# With several pods, add a `fleet` section that names a hub; see docs/fleet.md.
# It needs the Secret "fairwatch", with the keys write-token, read-token and admin-token.
apiVersion: v1
kind: ConfigMap
metadata:
  name: loans-fairwatch
data:
  fairwatch.yaml: |
    listen: 0.0.0.0:9747
    state_dir: /var/lib/fairwatch/state
    public_url: http://localhost:9747
    models:
      loans:
        sources:
          - file: /var/log/predictions/*.jsonl
        attributes:
          region: {column: region}
---
# A StatefulSet, so that the baseline outlives the pod.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: loans
spec:
  serviceName: loans
  selector:
    matchLabels: {app: loans}
  template:
    metadata:
      labels: {app: loans}
    spec:
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: model
          image: registry.example.com/loans:1.0
          ports: [{name: model, containerPort: 8080}]
          securityContext: &locked
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: predictions, mountPath: /var/log/predictions}
        # No readiness probe, so that catching up never takes the model out of service. The pod is still unready
        # while this container is not running.
        - name: fairwatch
          image: registry.example.com/fairwatch:0.1.0
          ports: [{name: fairwatch, containerPort: 9747}]
          securityContext: *locked
          env:
            - name: FAIRWATCH_WRITE_TOKEN
              valueFrom: {secretKeyRef: {name: fairwatch, key: write-token}}
            - name: FAIRWATCH_READ_TOKEN
              valueFrom: {secretKeyRef: {name: fairwatch, key: read-token}}
            - name: FAIRWATCH_ADMIN_TOKEN
              valueFrom: {secretKeyRef: {name: fairwatch, key: admin-token}}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "1", memory: 2Gi}
          volumeMounts:
            - {name: predictions, mountPath: /var/log/predictions, readOnly: true}
            - {name: config, mountPath: /etc/fairwatch, readOnly: true}
            - {name: state, mountPath: /var/lib/fairwatch}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: predictions, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: config, configMap: {name: loans-fairwatch}}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 10Gi}}
