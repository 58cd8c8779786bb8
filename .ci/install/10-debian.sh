if ! command -v make promtool prometheus-alertmanager chromium | wc -l | grep -qx 4; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    make prometheus prometheus-alertmanager chromium
fi
