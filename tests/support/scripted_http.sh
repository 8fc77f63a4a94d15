#!/bin/sh
# In a guest, behind `nc -e`: the replies that no well-behaved server gives, and an echo of the head.

read -r method target _
head="$method $target"
while IFS= read -r line && line=${line%?} && [ -n "$line" ]; do
    head="$head
$line"
done

case $target in
/head* | /execute) printf 'HTTP/1.0 200 OK\r\nContent-Length: %s\r\n\r\n%s' "${#head}" "$head" ;;
/odd)
    printf 'HTTP/1.1 103 Hints\r\nLink: <a>\r\n\r\n'
    printf 'HTTP/1.0 299 Odd\nSet-Cookie: a=1\nSet-Cookie: b=2\nEmpty:\nConnection: Mine\nMine: x\n\n'
    printf 'until the end'
    ;;
/empty) printf 'HTTP/1.1 204 None\r\n\r\n' && cat >/dev/null ;;
/cut) printf 'HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n' && sleep 0.3 ;;
/garbage) printf 'SSH-2.0' && cat >/dev/null ;;
/refuse) printf 'HTTP/1.1 413 Large\r\nContent-Length: 2\r\n\r\nno' && sleep 1000 ;;
/accept)
    printf 'HTTP/1.1 202 Later\r\nContent-Length: 0\r\n\r\n'
    sleep 0.3
    wc -c >/tmp/accepted
    ;;
/echo) printf 'HTTP/1.1 200 OK\r\n\r\n' && head -c 1500000 ;;
/silent) touch /tmp/waiting && cat >/dev/null && touch /tmp/left ;;
/events)
    printf 'HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n'
    read -r line </tmp/events && printf 'data: %s\n\n' "$line"
    cat >/dev/null && touch /tmp/unsubscribed
    ;;
/endless) echo $$ >/tmp/writer && printf 'HTTP/1.1 200 OK\r\n\r\n' && exec cat /dev/zero ;;
esac
