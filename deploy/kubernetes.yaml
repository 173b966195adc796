# For the Dask operator. Push the image of deploy/Dockerfile to your registry and name it below.
#   kubectl apply -f deploy/kubernetes.yaml
#   kubectl exec service/hoi-dask-scheduler -- hoi-dask demo -o /data/demo --scheduler 127.0.0.1:8786
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hoi-dask-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 50Gi
---
# Whoever reaches a scheduler can run code on it: admit only this cluster's pods and the operator.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hoi-dask
spec:
  podSelector:
    matchLabels:
      dask.org/cluster-name: hoi-dask
  ingress:
    - from:
        - podSelector:
            matchLabels:
              dask.org/cluster-name: hoi-dask
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
---
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: hoi-dask
spec:
  worker:
    replicas: 4
    spec:
      securityContext: &user
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
      volumes: &volumes
        - name: data
          persistentVolumeClaim:
            claimName: hoi-dask-data
      containers:
        - name: worker
          image: &image hoi-dask:0.2.0
          args: [dask, worker, --name, $(DASK_WORKER_NAME), --nthreads, "2", --memory-limit, 4GiB]
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4608Mi}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
  scheduler:
    spec:
      securityContext: *user
      volumes: *volumes
      containers:
        - name: scheduler
          image: *image
          args: [dask, scheduler]
          ports:
            - {name: tcp-comm, containerPort: 8786, protocol: TCP}
            - {name: http-dashboard, containerPort: 8787, protocol: TCP}
          readinessProbe:
            httpGet: {port: http-dashboard, path: /health}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          volumeMounts: *mounts
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: hoi-dask
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, targetPort: tcp-comm, protocol: TCP}
        - {name: http-dashboard, port: 8787, targetPort: http-dashboard, protocol: TCP}
