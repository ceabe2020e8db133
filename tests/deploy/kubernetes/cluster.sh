#!/bin/bash
# Runs a command beside a Kubernetes cluster of one node, with PostgreSQL and Redis:
#
#     cluster.sh DIR COMMAND...
#
# All of it has network, mounts and processes of its own, so it cannot be reached and ends with the command. DIR is what
# run.sh fills. Needs root, and Debian's containerd, runc, containernetworking-plugins, iproute2, iptables and redis-server.
set -euo pipefail

kept=$(realpath "$1")
cgroup=hartline-test-$(sha256sum <<<"$kept" | cut -c1-8)
if [[ $$ != 1 ]]; then
    hierarchies=$(findmnt --noheadings --list --types cgroup,cgroup2 --output TARGET)
    trap 'for each in $hierarchies; do find "$each/$cgroup" -depth -type d -delete; done; rm -rf "$kept/node"' EXIT
    for each in $hierarchies; do
        mkdir -p "$each/$cgroup"
        [[ $each != */cpuset ]] || cp "$each"/cpuset.{cpus,mems} "$each/$cgroup"
    done
    unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
    exit
fi

node=$kept/node logs=$kept/logs address=10.244.0.1
rm -rf "$node" "$logs"
mkdir -p "$node" "$logs"
for folder in /run /var/lib /var/log; do mount -t tmpfs -o mode=755 none $folder; done
mkdir /run/{programs,volumes,cluster,cluster/open,cluster/sealed}
mount --bind "$kept/programs" /run/programs
mkdir "$node/volumes" && mount --bind "$node/volumes" /run/volumes
mount --make-rshared /
export PATH=/run/programs/bin:$PATH KUBECONFIG=/run/cluster/admin.yaml
unset {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
cd /run/cluster

# A kubelet would set these for the whole machine. It is shown files that hold its values already.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"${setting//\//.}"
    mount --bind "${setting//\//.}" "/proc/sys/${setting%=*}"
done

# In place of kube-proxy: pods reach the API server at its service's address, and our loopback at the node's.
ip link set lo up
ip link add open type bridge && ip address add $address/24 dev open && ip link set open up
sysctl --quiet net.ipv4.conf.all.route_localnet=1
iptables --table nat --append PREROUTING --protocol tcp --destination 10.96.0.1 --jump DNAT --to 127.0.0.1:6443
iptables --table nat --append PREROUTING --destination $address --jump DNAT --to 127.0.0.1

# Nothing here enforces a NetworkPolicy. In its place, the runtime class `sealed` has a bridge that leads nowhere.
network() {
    echo '{"cniVersion": "0.4.0", "name": "'"$1"'", "plugins": [{"type": "bridge", "bridge": "'"$1"'",
        "isDefaultGateway": '"$3"', "ipam": {"type": "host-local", "subnet": "'"$2"'"}}]}' >"$1/net.conflist"
}
network open 10.244.0.0/24 true
network sealed 10.245.0.0/24 false

cat >containerd.toml <<TOML
version = 2
root = "$kept/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "registry.test/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "/usr/lib/cni", conf_dir = "$PWD/open"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes]
runc = {runtime_type = "io.containerd.runc.v2"}
sealed = {runtime_type = "io.containerd.runc.v2", cni_conf_dir = "$PWD/sealed"}
TOML
cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $address
authentication: {x509: {clientCAFile: $PWD/cert.pem}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupRoot: /$cgroup
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
evictionHard: {nodefs.available: 1Gi}
failSwapOn: false
imageGCHighThresholdPercent: 100
oomScoreAdj: 0
podPidsLimit: 2048
resolvConf: ""
volumePluginDir: $node/plugins
YAML

# One key serves for everything.
openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /O=system:masters/CN=admin \
    -addext subjectAltName=IP:127.0.0.1,IP:10.96.0.1 -addext keyUsage=digitalSignature,keyCertSign 2>/dev/null
{
    kubectl config set-cluster test --server https://127.0.0.1:6443 --certificate-authority "$PWD/cert.pem"
    kubectl config set-credentials admin --client-certificate "$PWD/cert.pem" --client-key "$PWD/key.pem"
    kubectl config set-context test --cluster test --user admin
    kubectl config use-context test
} >/dev/null

start() {
    "$@" >"$logs/$1.log" 2>&1 &
}

await() {
    for _ in {1..600}; do
        "$@" &>/dev/null && return
        sleep 0.5
    done
    echo "This never succeeded: $*. See $logs." >&2
    return 1
}

start containerd --config containerd.toml
start etcd --data-dir etcd
start kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address $address \
    --service-cluster-ip-range 10.96.0.0/24 --authorization-mode RBAC --client-ca-file cert.pem \
    --enable-admission-plugins OwnerReferencesPermissionEnforcement --allow-privileged \
    --tls-cert-file cert.pem --tls-private-key-file key.pem --kubelet-preferred-address-types InternalIP \
    --kubelet-client-certificate cert.pem --kubelet-client-key key.pem --service-account-issuer https://cluster.test \
    --service-account-key-file cert.pem --service-account-signing-key-file key.pem
start redis-server --bind 127.0.0.1 --protected-mode no --save ''
install -d -o nobody /run/postgres
runuser -u nobody -- initdb --pgdata /run/postgres --username postgres --auth trust --encoding UTF8 --no-sync >/dev/null
echo 'host all all 10.244.0.0/24 trust' >>/run/postgres/pg_hba.conf
start runuser -u nobody -- postgres -D /run/postgres -h 127.0.0.1 -k /run/postgres -c max_connections=300

await ctr version
for archive in "$kept"/images/*.tar; do
    [[ ! -e $archive ]] || { ctr --namespace k8s.io images import "$archive" >/dev/null && rm "$archive"; }
done
await kubectl get --raw /readyz
for each in kube-controller-manager\ --root-ca-file=cert.pem kube-scheduler; do
    start $each --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
done
start kubelet --config kubelet.yaml --kubeconfig "$KUBECONFIG" --root-dir "$node/kubelet" --cert-dir "$node/pki" \
    --hostname-override node --node-ip $address
kubectl create --filename - >/dev/null <<<'{"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass",
    "metadata": {"name": "sealed"}, "handler": "sealed"}'
await kubectl wait node/node --for condition=Ready --timeout 0

cd "$OLDPWD"
"${@:2}" &
wait $!
