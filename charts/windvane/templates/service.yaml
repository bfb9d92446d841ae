apiVersion: v1
kind: Service
metadata:
  {{- include "windvane.metadata" (dict "root" . "suffix" "") | nindent 2 }}
spec:
  # It serves only metrics, which matter most while a replica is not ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "windvane.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
