# Starts a test's script in new namespaces: this side is 10.9.0.1, and `far COMMAND` runs at
# 10.9.0.2. It is process 1 there, so that everything it starts ends with it.
set -e
mount -t tmpfs run /run
ip netns add far
ip link add near type veth peer name eth0 netns far
far() { ip netns exec far "$@"; }
ip address add 10.9.0.1/24 dev near
far ip address add 10.9.0.2/24 dev eth0
for link in lo near; do ip link set $link up; done
for link in lo eth0; do far ip link set $link up; done
await() { for _ in $(seq 600); do eval "$1" && return; sleep 0.05; done; false; }
