# KServe's logger copies each request and response to fairwatch, installed by the chart as release "fairwatch" in the
# namespace "fairwatch". The logger cannot send a header, so the write token is in the URL: replace WRITE_TOKEN.
# For labels to join later, callers must send their own id in the header Ce-Id.
apiVersion: serving.kserve.io/v1beta1
kind: InferenceService
metadata:
  name: loans
spec:
  predictor:
    logger:
      mode: all
      url: http://fairwatch.fairwatch.svc:9747/v1/models/loans/events?token=WRITE_TOKEN
    model:
      modelFormat: {name: sklearn}
      protocolVersion: v2
      storageUri: s3://example-models/loans
