# The checkers of deploy/: Helm, a Kubernetes API server, Compose and systemd-analyze.
if [ ! -x .rigs/deploy/bin/kube-apiserver ]; then
  micromamba create -y -q -p "$PWD/.rigs/deploy" --override-channels -c conda-forge \
    kubernetes-helm kubernetes-server kubernetes-client etcd docker-compose
fi
if ! command -v systemd-analyze > /dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends systemd
fi
