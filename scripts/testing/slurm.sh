#!/usr/bin/env bash
# Runs a command beside a Slurm cluster of two nodes on this machine's loopback, and then stops the cluster.
# It needs slurmctld and slurmd (Debian's slurm-wlm), and has no authentication, so it is only for tests.
set -euo pipefail

home=$(mktemp -d)
daemons=()
stop() {
    scancel --quiet --user "$(id -un)" || true
    kill "${daemons[@]}" || true
    wait
    rm -rf "$home"
}
trap stop EXIT

read -r controller first second < <(python3 -c '
import socket
print(*(each.getsockname()[1] for each in [socket.create_server(("127.0.0.1", 0)) for _ in range(3)]))')

export SLURM_CONF=$home/slurm.conf PATH=$PATH:/usr/sbin
cat >"$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=$controller
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SelectType=select/cons_tres
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/%n
SlurmctldPidFile=$home/controller.pid
SlurmdPidFile=$home/%n.pid
NodeName=first NodeHostname=localhost NodeAddr=127.0.0.1 Port=$first CPUs=1 RealMemory=8000
NodeName=second NodeHostname=localhost NodeAddr=127.0.0.1 Port=$second CPUs=1 RealMemory=8000
PartitionName=all Nodes=first,second Default=YES MaxTime=INFINITE State=UP
EOF
mkdir "$home"/{state,first,second,bin}

# Snakemake's plugin clears the SLURM_ variables, and the configuration is not in its usual place.
for program in srun scancel; do
    printf '#!/bin/sh\nSLURM_CONF=%q exec %q "$@"\n' "$SLURM_CONF" "$(command -v $program)" >"$home/bin/$program"
    chmod +x "$home/bin/$program"
done
PATH=$home/bin:$PATH

slurmctld -D >"$home/controller.log" 2>&1 &
daemons+=($!)
for node in first second; do
    slurmd -D -N "$node" >"$home/$node.log" 2>&1 &
    daemons+=($!)
done

for _ in $(seq 120); do
    if [ "$(sinfo --noheader --states idle --format %D 2>/dev/null)" = 2 ]; then
        "$@"
        exit
    fi
    sleep 0.5
done
echo "Slurm did not start:" >&2
tail -n 20 "$home"/*.log >&2
exit 1
