# A gate in four shards. The image holds pcr, your compilers, and the repository at /project.
# The claim `pcr-shards` must allow several nodes to write, and start empty.
apiVersion: batch/v1
kind: Job
metadata:
  name: pcr-shards
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: pcr
          image: your-image
          workingDir: /project
          command: [sh, -c]
          # The store is on the volume too, so a shard that is tried again pays for no reply twice.
          args:
            - >-
              K=$$((JOB_COMPLETION_INDEX + 1));
              PCR_STORE=/shards/store-$K pcr gate --shard $K/4 --record /shards/$K.jsonl
          envFrom:
            - secretRef: { name: model-keys }
          volumeMounts:
            - { name: shards, mountPath: /shards }
      volumes:
        - name: shards
          persistentVolumeClaim: { claimName: pcr-shards }
---
# Start it once the shards have ended:
#   kubectl patch job pcr-verdict -p '{"spec": {"suspend": false}}'
apiVersion: batch/v1
kind: Job
metadata:
  name: pcr-verdict
spec:
  suspend: true
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: pcr
          image: your-image
          workingDir: /project
          command: [pcr, gate, --replay, /shards, --html, /shards/pcr.html]
          volumeMounts:
            - { name: shards, mountPath: /shards }
      volumes:
        - name: shards
          persistentVolumeClaim: { claimName: pcr-shards }
