# A one-node Slurm cluster on loopback, with a key, ports and state of its own.
# shellcheck shell=bash

# Prints why no cluster can be started here, if none can.
slurm_obstacle() {
    local program
    [ "$(id -u)" -eq 0 ] || echo "only root can start slurmd"
    for program in munged slurmctld slurmd sbatch; do
        PATH=$PATH:/usr/sbin command -v "$program" >/dev/null || echo "$program is not installed"
    done
}

# A port that no socket has, and below those that the kernel hands out.
free_port() {
    local port
    while :; do
        port=$((20000 + RANDOM % 12000))
        grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6 || break
    done
    echo "$port"
}

node_is_idle() {
    [ "$(sinfo --noheader --format=%T 2>/dev/null)" = idle ]
}

queue_is_empty() {
    [ -z "$(squeue --noheader)" ]
}

start_daemon() {
    PATH=$PATH:/usr/sbin "$@" >"$CLUSTER/$1.log" 2>&1 3>&- &
    echo $! >"$CLUSTER/$1.started"
}

# The node claims 8 cores, so that tasks run side by side on any machine. An array may have 3 tasks.
start_slurm() {
    local host
    host=$(uname -n)
    host=${host%%.*}
    CLUSTER=$(mktemp -d /tmp/cudabisect-slurm.XXXXXX) # short: a socket's path has 107 bytes
    export CLUSTER SLURM_CONF=$CLUSTER/slurm.conf
    chmod 755 "$CLUSTER"
    (umask 077 && head -c 128 /dev/urandom >"$CLUSTER/key")
    cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$(free_port)
SlurmdPort=$(free_port)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$CLUSTER/socket
StateSaveLocation=$CLUSTER/state
SlurmdSpoolDir=$CLUSTER/spool
SlurmctldPidFile=$CLUSTER/slurmctld.pid
SlurmdPidFile=$CLUSTER/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
MaxArraySize=3
KillWait=5
NodeName=$host NodeAddr=127.0.0.1 CPUs=8
PartitionName=all Nodes=ALL Default=YES
END
    start_daemon munged -F -f --key-file="$CLUSTER/key" --socket="$CLUSTER/socket" \
        --pid-file="$CLUSTER/munged.pid" --seed-file="$CLUSTER/seed"
    await test -S "$CLUSTER/socket"
    start_daemon slurmctld -D
    start_daemon slurmd -D -N "$host"
    await node_is_idle || ! tail -n 20 "$CLUSTER"/*.log
}

is_gone() {
    ! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

clear_queue() {
    scancel --user=root
    await queue_is_empty
}

stop_slurm() {
    local daemon pid
    for daemon in slurmd slurmctld munged; do
        pid=$(cat "$CLUSTER/$daemon.started") || continue
        kill "$pid" && await is_gone "$pid"
    done
    rm -rf "$CLUSTER"
}
