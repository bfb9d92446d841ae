apiVersion: v1
kind: Service
metadata:
  {{- include "windvane.metadata" (dict "root" . "suffix" "") | nindent 2 }}
spec:
  # The Service is used only for metrics, which must also be scraped from a replica that is not ready.
  publishNotReadyAddresses: true
  selector:
    {{- include "windvane.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 8080
      targetPort: http
