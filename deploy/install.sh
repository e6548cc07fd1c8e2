#!/bin/sh
# Installs ospace as a service on Raspberry Pi OS (64-bit) or Debian, from 12 on. Run it again to upgrade.
#
#   sudo deploy/install.sh ana.identity [OPTIONS OF ospace run]    an agent
#   sudo deploy/install.sh DIR/broker                              the site's broker
#
# With DESTDIR set it only lays the files out under that folder, as for building an image.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
state=$root/var/lib/ospace
units=$root/etc/systemd/system
settings=$root/etc/ospace/agent.env

fail() {
    echo "install.sh: $1" >&2
    exit 2
}

[ $# -ge 1 ] || fail "Give an identity file, or the folder that 'ospace site broker' wrote."
given=$1
shift
if [ -f "$given/mosquitto.conf" ]; then
    service=ospace-broker packages="python3-venv mosquitto"
elif grep -qs '"ospace identity"' "$given"; then
    service=ospace packages=python3-venv
else
    fail "$given is neither an identity file nor a broker's folder."
fi

options=
for word in "$@"; do
    case $word in
    *[\"\'\\]*) fail "An option holds a quote or a backslash. Write it in $settings instead." ;;
    *" "*) options="$options \\\"$word\\\"" ;;
    *) options="$options $word" ;;
    esac
done

if [ -z "$root" ]; then
    [ "$(id -u)" = 0 ] || fail "Run this with sudo."
    apt-get update -qq
    # shellcheck disable=SC2086
    apt-get install -y -qq --no-install-recommends $packages
    /usr/bin/python3 -m venv /opt/ospace || fail "ospace needs Python 3.11, as in Debian 12."
    /opt/ospace/bin/pip install --quiet "$here/.."
    id ospace >/dev/null 2>&1 || useradd --system --home-dir /var/lib/ospace --shell /usr/sbin/nologin ospace
fi

mkdir -p "$units" "$root/etc/ospace"
install -d -m 700 "$state"
install -m 644 "$here/ospace.service" "$units/$service.service"
if [ $service = ospace ]; then
    # The file may be the only copy of another identity, so it is kept.
    install -m 600 --compare --backup=numbered "$given" "$state/device.identity"
    [ -f "$settings" ] || install -m 600 "$here/agent.env" "$settings"
    if [ -n "$options" ]; then
        (umask 077 && { grep -v '^OSPACE_OPTIONS=' "$settings" || true; } >"$settings.new")
        printf 'OSPACE_OPTIONS="%s"\n' "${options# }" >>"$settings.new"
        mv "$settings.new" "$settings"
    fi
else
    install -D -m 644 "$here/broker.conf" "$units/$service.service.d/broker.conf"
    install -d -m 700 "$state/broker"
    install -m 600 "$given/mosquitto.conf" "$given/acl" "$given/authority.pem" "$given/broker.pem" "$state/broker"
fi
sync -f "$state"

if [ -z "$root" ]; then
    chown -R ospace: "$state"
    systemctl daemon-reload
    systemctl enable --quiet $service
    systemctl restart $service
    echo "Started. Its log: journalctl -fu $service"
fi
