#!/bin/sh
# The jobs of bench/work. Usage: work.sh JOB
# They use nothing of /dev, which the container lacks.
set -eu
cd /var/tmp
case $1 in
start) exec python3 -c pass ;;
import) exec python3 -c 'import pandas' ;;
compute)
    exec python3 -c '
import hashlib, json, numpy
rows = json.loads(json.dumps([{"n": n, "text": str(n)} for n in range(50000)]))
rows.sort(key=lambda row: row["text"])
hashlib.sha256(bytes(16 << 20)).digest()
numbers = numpy.random.default_rng(0).random(1000000)
numpy.sort(numpy.sqrt(numbers) * numbers).sum()'
    ;;
compile) exec gcc -O2 -D_GNU_SOURCE -I/source -c -o text.o /source/common/base/text.c ;;
files)
    cp -r /usr/lib/python3/dist-packages/numpy copy
    rm -r copy
    ;;
read) exec wc -l /usr/lib/x86_64-linux-gnu/lib[a-l]*.so.*.* ;;
write)
    truncate -s 64M hole
    dd if=hole of=large bs=1M conv=fsync status=none
    rm hole large
    ;;
esac
