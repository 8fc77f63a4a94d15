#!/bin/bash
set -e
curl -fsS -d @/opt/cellserver/rehearsal.json --unix-socket /dev/.rehearsal/cells localhost/execute
# Real cells come by TCP, whose code in the kernel is to be translated too.
python3 -S -c '
import select, socket
listener = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(listener.getsockname())
for end in client, listener.accept()[0]:
    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    end.sendall(b"x")
    end.sendall(b"y")
select.select([client, end], [], [])
client.recv(9), end.recv(9)
end.close()
client.recv(9)'
