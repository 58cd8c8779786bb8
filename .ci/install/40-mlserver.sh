# MLServer pins its own versions of what fairwatch also uses, so it gets a venv of its own.
# OpenTelemetry's packages must be of one release, which pip does not always find unaided.
if [ ! -e .rigs/mlserver/installed ]; then
  python3 -m venv .rigs/mlserver
  .rigs/mlserver/bin/pip install --quiet mlserver==1.7.1 mlserver-sklearn==1.7.1 \
    opentelemetry-{sdk,exporter-otlp-proto-grpc}==1.46.1 opentelemetry-instrumentation-{fastapi,grpc}==0.67b1
  touch .rigs/mlserver/installed
fi
