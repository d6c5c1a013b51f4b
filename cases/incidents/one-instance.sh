#!/bin/sh
# one-instance.sh FOLDER PROGRAM...: plays a driver that admits one process to its device.
# All the cells of a run name the same folder, which serves as the lock.
exec 9<"$1"
shift
if ! flock --nonblock 9; then
    echo "@rankgrid injected one-instance"
    echo "the device is busy or unavailable" >&2
    exit 1
fi
exec "$@"
