# From the repository's root: docker build -f deploy/Dockerfile -t fairwatch .
FROM python:3.12-slim AS build
ARG EXTRAS=kafka
WORKDIR /src
COPY . .
RUN python -m venv /opt/fairwatch && /opt/fairwatch/bin/pip install --no-cache-dir ".[${EXTRAS}]"

FROM python:3.12-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp --shell /usr/sbin/nologin fairwatch \
    && install -d -o fairwatch -g fairwatch /var/lib/fairwatch
COPY --from=build /opt/fairwatch /opt/fairwatch
ENV PATH=/opt/fairwatch/bin:$PATH
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
WORKDIR /var/lib/fairwatch
VOLUME /var/lib/fairwatch
EXPOSE 9747
HEALTHCHECK --start-period=5m \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:9747/healthz')"]
ENTRYPOINT ["fairwatch"]
CMD ["run", "-c", "/etc/fairwatch/fairwatch.yaml"]
